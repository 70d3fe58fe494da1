// A linear BVH (Karras 2012, "Maximizing Parallelism in the Construction of BVHs, Octrees, and k-d Trees").
// Every node covers a run of the sorted items, so its box is a range query on a pyramid of boxes. Rotations may then
// improve this binary tree, and last it is packed into nodes of four children. Apart from atomics, no thread ever reads
// what another wrote in the same dispatch.

struct Build {
    count: u32,       // items in the tree
    header: u32,      // arena addresses
    items: u32,
    item_size: u32,
    leaf_kind: u32,
    step: u32,        // the level of the pyramid, or the round of rotations
}

struct Geometry {
    first: u32,       // the number of its first triangle in the BLAS
    count: u32,
    items: u32,
    number: u32,
    opaque: u32,
    vertex_offset: u32,  // in words
    vertex_stride: u32,
    vertex_count: u32,
    index_offset: u32,   // in indices
    index_bytes: u32,
}

struct Box { low: vec3f, high: vec3f }

// A box with what is in it: a leaf as the arena refers to it, or a node of the binary tree by its number (0 is nothing).
struct Branch { low: vec3f, child: u32, high: vec3f }

@group(0) @binding(0) var<uniform> build: Build;
@group(0) @binding(1) var<uniform> geometry: Geometry;
@group(0) @binding(2) var<storage, read_write> arena: array<vec4u>;
@group(0) @binding(3) var<storage, read_write> boxes: array<Box>;  // one for each item, then the pyramid's levels
@group(0) @binding(4) var<storage, read_write> keys: array<vec2u>;  // (low, high)
@group(0) @binding(5) var<storage, read_write> totals: array<atomic<u32>, 8>;  // centres' bounds, and inactive items
@group(0) @binding(6) var<storage, read> vertices: array<u32>;
@group(0) @binding(7) var<storage, read> indices: array<u32>;
@group(0) @binding(8) var<storage, read_write> tree: array<Branch>;  // two for each binary node
@group(0) @binding(9) var<storage, read_write> parents: array<u32>;
@group(0) @binding(10) var<storage, read_write> spare: array<vec2u>;  // only the sort uses it

const HUGE = 1e37;
const EMPTY = Box(vec3(HUGE), vec3(-HUGE));
const NODES = 4u;  // after the header
const FAN = 4u;
const LEAF = 0x40000000u;  // and above

fn thread(id: vec3u, groups: vec3u) -> u32 { return id.x + id.y * groups.x * 64u; }

fn join(a: Box, b: Box) -> Box { return Box(min(a.low, b.low), max(a.high, b.high)); }

fn floats(address: u32) -> vec4f { return bitcast<vec4f>(arena[address]); }

// Floats as integers of the same order, since only integers have atomics.
fn ordered(v: vec3f) -> vec3u {
    let bits = bitcast<vec3u>(v);
    return select(bits | vec3(0x80000000u), ~bits, bits >= vec3(0x80000000u));
}

fn unordered(v: vec3u) -> vec3f { return bitcast<vec3f>(select(~v, v & vec3(0x7fffffffu), v >= vec3(0x80000000u))); }

fn raise(total: u32, value: u32) {
    if value > atomicLoad(&totals[total]) {
        atomicMax(&totals[total], value);
    }
}

// Stores an item's box, a little wider than it is, so that rounding cannot make a ray miss the box and hit the item.
fn enter(item: u32, box: Box, usable: bool) {
    if !usable {
        boxes[item] = EMPTY;
        atomicAdd(&totals[6], 1u);
        return;
    }
    let size = box.high - box.low;
    let slack = max(abs(box.low), abs(box.high)) * 2.4e-7 + max(size.x, max(size.y, size.z)) * 1e-6;
    boxes[item] = Box(box.low - slack, box.high + slack);
    let centre = ordered(0.5 * (box.low + box.high));
    for (var axis = 0u; axis < 3u; axis++) {
        raise(axis, ~centre[axis]);
        raise(axis + 3u, centre[axis]);
    }
}

fn corner(number: u32) -> u32 {
    let at = geometry.index_offset + number;
    switch geometry.index_bytes {
        case 4u: { return indices[at]; }
        case 2u: { return (indices[at / 2u] >> (at % 2u * 16u)) & 0xffffu; }
        default: { return number; }
    }
}

// Floats times 2^150, which are whole numbers, modulo 2^16 - 1.
fn residues(v: vec3f) -> vec3u {
    let bits = bitcast<vec3u>(v);
    let exponent = (bits >> vec3(23u)) & vec3(0xffu);
    let mantissa = (bits & vec3(0x7fffffu)) | select(vec3(0u), vec3(0x800000u), exponent != vec3(0u));
    let size = ((mantissa % 0xffffu) << (max(exponent, vec3(1u)) % 16u)) % 0xffffu;
    return select(size, 0xffffu - size, bits >= vec3(0x80000000u));
}

// Rounding cannot tell corners in a line from a sliver, which must stay to keep its mesh watertight. So where the cross
// product is nearly zero, it is worked out again in residues, which are exact.
fn has_area(corners: mat3x3f) -> bool {
    let e = corners[1] - corners[0];
    let f = corners[2] - corners[0];
    let p = e.yzx * f.zxy;
    let q = e.zxy * f.yzx;
    if any(abs(p - q) > 1e-6 * abs(p) + 1e-37) { return true; }
    let back = 0xffffu - residues(corners[0]);
    let g = (residues(corners[1]) + back) % 0xffffu;
    let h = (residues(corners[2]) + back) % 0xffffu;
    return any(g.yzx * h.zxy % 0xffffu != g.zxy * h.yzx % 0xffffu);
}

@compute @workgroup_size(64)
fn triangles(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let triangle = thread(id, groups);
    if triangle >= geometry.count { return; }
    let item = geometry.first + triangle;
    let extras = vec3(triangle, geometry.number, geometry.opaque);
    var box = EMPTY;
    var usable = true;
    var corners: mat3x3f;
    for (var k = 0u; k < 3u; k++) {
        let index = corner(3u * triangle + k);
        let at = geometry.vertex_offset + min(index, geometry.vertex_count - 1u) * geometry.vertex_stride;
        let bits = vec3(vertices[at], vertices[at + 1u], vertices[at + 2u]);
        // NaN and infinity compare as large integers here.
        usable = usable && index < geometry.vertex_count && all((bits & vec3(0x7fffffffu)) < vec3(bitcast<u32>(HUGE)));
        corners[k] = bitcast<vec3f>(bits);
        box = join(box, Box(corners[k], corners[k]));
        arena[geometry.items + 3u * item + k] = vec4(bits, extras[k]);
    }
    usable = usable && has_area(corners);
    if !usable { arena[geometry.items + 3u * item].x = 0x7fc00000u; }  // NaN, which is how a driver marks it too
    enter(item, box, usable);
}

// The box of one child of a packed node, moved into the world.
fn placed(m: mat4x3f, node: u32, slot: u32) -> Box {
    let frame = arena[node];
    let step = bitcast<vec3f>((vec3(frame.w) << vec3(21u, 11u, 1u)) & vec3(0x7fe00000u));
    let low = bitcast<vec3f>(frame.xyz) + step * vec3f((arena[node + 1u].xyz >> vec3(8u * slot)) & vec3(0xffu));
    let high = bitcast<vec3f>(frame.xyz) + step * vec3f((arena[node + 2u].xyz >> vec3(8u * slot)) & vec3(0xffu));
    let centre = m * vec4(0.5 * (low + high), 1.0);
    let spread = mat3x3f(abs(m[0]), abs(m[1]), abs(m[2]));
    let half = spread * (0.5 * (high - low)) + spread * max(abs(low), abs(high)) * 1e-6 + abs(m[3]) * 4e-7;
    return Box(centre - half, centre + half);
}

// An instance's box joins those of its BLAS three levels down, which fit a turned mesh far better than the root's.
@compute @workgroup_size(64)
fn instances(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let item = thread(id, groups);
    if item >= build.count { return; }
    let at = build.items + item * build.item_size;
    var m = transpose(mat3x4f(floats(at + 4u), floats(at + 5u), floats(at + 6u)));
    m[3] = vec3(floats(at + 1u).w, floats(at + 2u).w, floats(at + 3u).w);
    var box = EMPTY;
    for (var path = 0u; path < 64u; path++) {
        var node = arena[at].x;
        var slots = path;
        for (var level = 0u; level < 2u && is_node(arena[node + 3u][slots & 3u]); level++) {
            node = arena[node + 3u][slots & 3u];
            slots >>= 2u;
        }
        if slots < 4u && arena[node + 3u][slots] != 0u { box = join(box, placed(m, node, slots)); }
    }
    enter(item, box, box.low.x <= box.high.x && all(max(abs(box.low), abs(box.high)) < vec3(HUGE)));
}

// Spreads 8 bits so that two zeros follow each.
fn spread_bits(value: vec3u) -> u32 {
    var v = value & vec3(0xffu);
    v = (v | (v << vec3(8u))) & vec3(0x00f00fu);
    v = (v | (v << vec3(4u))) & vec3(0x0c30c3u);
    v = (v | (v << vec3(2u))) & vec3(0x249249u);
    return (v.x << 2u) | (v.y << 1u) | v.z;
}

fn item_mask() -> u32 { return 0xffffffffu >> countLeadingZeros(max(build.count, 2u) - 1u); }

// A key is a Morton code of up to 48 bits above the item's number, so no two are equal.
@compute @workgroup_size(64)
fn codes(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let item = thread(id, groups);
    if item >= build.count { return; }
    let low = unordered(~vec3(atomicLoad(&totals[0]), atomicLoad(&totals[1]), atomicLoad(&totals[2])));
    let size = unordered(vec3(atomicLoad(&totals[3]), atomicLoad(&totals[4]), atomicLoad(&totals[5]))) - low;
    let box = boxes[item];
    var cell = vec3(0xffffu);
    if box.low.x <= box.high.x {
        let place = (0.5 * (box.low + box.high) - low) / max(max(size.x, size.y), max(size.z, 1e-30));
        cell = vec3u(clamp(place, vec3(0.0), vec3(1.0)) * 65535.0);
    }
    let fine = spread_bits(cell);
    keys[item] = vec2(((fine << 16u) & ~item_mask()) | item, (spread_bits(cell >> vec3(8u)) << 8u) | (fine >> 16u));
}

// Level 0 of the pyramid has the boxes in sorted order, and each further level joins four of the one below.
@compute @workgroup_size(64)
fn pyramid(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let place = thread(id, groups);
    var below = 0u;
    var start = build.count;
    var size = build.count;
    for (var level = 0u; level < build.step; level++) {
        below = start;
        start += size;
        size /= FAN;
    }
    if place >= size { return; }
    if build.step == 0u {
        boxes[start + place] = boxes[keys[place].x & item_mask()];
    } else {
        let at = below + FAN * place;
        boxes[start + place] = join(join(boxes[at], boxes[at + 1u]), join(boxes[at + 2u], boxes[at + 3u]));
    }
}

fn range_box(first: u32, end: u32) -> Box {
    var box = EMPTY;
    var low = first;
    var high = end;
    var start = build.count;
    for (var size = build.count; low < high; size /= FAN) {
        for (; low < high && low % FAN != 0u; low++) { box = join(box, boxes[start + low]); }
        for (; low < high && high % FAN != 0u; high--) { box = join(box, boxes[start + high - 1u]); }
        low /= FAN;
        high /= FAN;
        start += size;
    }
    return box;
}

// The number of leading bits that `key` shares with the key at `place`, or -1 beyond the ends.
fn shared_bits(key: vec2u, place: i32) -> i32 {
    if u32(place) >= build.count { return -1; }
    let differing = key ^ keys[u32(place)];
    return i32(select(countLeadingZeros(differing.y), 32u + countLeadingZeros(differing.x), differing.y == 0u));
}

fn child(first: u32, end: u32, node: u32) -> u32 {
    if end - first == 1u { return build.leaf_kind | (build.items + build.item_size * (keys[first].x & item_mask())); }
    return select(node, 0u, end == first);
}

@compute @workgroup_size(64)
fn nodes(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let node = thread(id, groups);
    if node >= max(build.count, 2u) - 1u { return; }
    var first = 0u;
    var split = build.count;
    var end = build.count;
    if build.count > 1u {
        let i = i32(node);
        let key = keys[node];
        let way = select(-1, 1, shared_bits(key, i + 1) > shared_bits(key, i - 1));
        let outside = shared_bits(key, i - way);
        var reach = 2;
        while shared_bits(key, i + reach * way) > outside { reach *= 2; }
        var span = 0;
        for (var stride = reach / 2; stride > 0; stride /= 2) {
            if shared_bits(key, i + (span + stride) * way) > outside { span += stride; }
        }
        let inside = shared_bits(key, i + span * way);
        var cut = 0;
        for (var stride = reach / 2; stride > 0; stride /= 2) {
            if shared_bits(key, i + (cut + stride) * way) > inside { cut += stride; }
        }
        first = u32(min(i, i + span * way));
        end = u32(max(i, i + span * way)) + 1u;
        split = u32(i + cut * way + min(way, 0)) + 1u;
    }
    let left = range_box(first, split);
    let right = range_box(split, end);
    tree[2u * node] = Branch(left.low, child(first, split, split - 1u), left.high);
    tree[2u * node + 1u] = Branch(right.low, child(split, end, split), right.high);
}

fn is_node(child: u32) -> bool { return child != 0u && child < LEAF; }

fn area(low: vec3f, high: vec3f) -> f32 {
    let size = clamp(high - low, vec3(0.0), vec3(1e18));
    return dot(size, size.yzx);
}

fn joint_area(a: Branch, b: Branch) -> f32 { return area(min(a.low, b.low), max(a.high, b.high)); }

fn joint(a: Branch, b: Branch, child: u32) -> Branch { return Branch(min(a.low, b.low), child, max(a.high, b.high)); }

// Half of the nodes lead in each round, in pairs of rounds that are each other's opposite.
fn leads(node: u32) -> bool {
    var mixed = (node + 1u) * 0x9e3779b1u;
    mixed = (mixed ^ (mixed >> 15u)) * 0x85ebca6bu;
    return (((mixed >> (31u - build.step / 2u)) ^ build.step) & 1u) == 1u;
}

// Kensler 2008, "Tree Rotations for Improving Bounding Volume Hierarchies": swap a child with a grandchild, or two
// grandchildren, where that shrinks the boxes. A leader touches only itself and children that do not lead.
@compute @workgroup_size(64)
fn rotate(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let node = thread(id, groups);
    if node + 1u >= build.count || !leads(node) { return; }
    var a = tree[2u * node];
    var b = tree[2u * node + 1u];
    if !is_node(a.child) || leads(a.child) {
        let other = a;
        a = b;
        b = other;
    }
    if !is_node(a.child) || leads(a.child) { return; }
    let a0 = tree[2u * a.child];
    let a1 = tree[2u * a.child + 1u];
    let a_area = area(a.low, a.high);
    // `a` comes to hold `x` and `y`, and `b` is replaced by `z`, or comes to hold `z` and `w`.
    var gain = 0.0;
    var x = a0;
    var y = b;
    var z = a1;
    var w = a1;
    var both = false;
    gain = max(gain, a_area - joint_area(a0, b));
    if a_area - joint_area(a1, b) > gain {
        gain = a_area - joint_area(a1, b);
        x = a1;
        z = a0;
    }
    if is_node(b.child) && !leads(b.child) {
        for (var k = 0u; k < 2u; k++) {
            let near = tree[2u * b.child + k];
            let far = tree[2u * b.child + 1u - k];
            let saved = a_area + area(b.low, b.high) - joint_area(a0, near) - joint_area(a1, far);
            if saved > gain {
                gain = saved;
                x = a0;
                y = near;
                z = a1;
                w = far;
                both = true;
            }
        }
    }
    if gain <= 1e-4 * a_area { return; }
    tree[2u * a.child] = x;
    tree[2u * a.child + 1u] = y;
    tree[2u * node] = joint(x, y, a.child);
    if both {
        tree[2u * b.child] = z;
        tree[2u * b.child + 1u] = w;
        z = joint(z, w, b.child);
    }
    tree[2u * node + 1u] = z;
}

fn address(child: u32) -> u32 { return select(child, build.header + NODES + 4u * child, is_node(child)); }

fn openable(branch: Branch) -> f32 { return select(-1.0, area(branch.low, branch.high), is_node(branch.child)); }

// A branch's box in whole steps from `origin`, rounded outwards, as low + 256 * high. An empty one is inside out.
fn in_steps(branch: Branch, origin: vec3f, step: vec3f) -> vec3u {
    let low = vec3u(clamp(floor((branch.low - origin) / step - 0.01), vec3(0.0), vec3(255.0)));
    let high = vec3u(clamp(ceil((branch.high - origin) / step + 0.01), vec3(0.0), vec3(255.0)));
    return select(vec3(255u), low | (high << vec3(8u)), branch.low.x <= branch.high.x);
}

// Gives every binary node its wide form, by opening its largest child twice. Those that were opened are never reached.
@compute @workgroup_size(64)
fn pack(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let node = thread(id, groups);
    if node >= max(build.count, 2u) - 1u { return; }
    var a = tree[2u * node];
    var b = tree[2u * node + 1u];
    var c = Branch(EMPTY.low, 0u, EMPTY.high);
    var d = c;
    let whole = joint(a, b, 0u);
    if is_node(a.child) { parents[a.child] = node; }
    if is_node(b.child) { parents[b.child] = node; }
    for (var turn = 0u; turn < 2u; turn++) {
        var largest = a;
        if openable(b) > openable(largest) { largest = b; b = a; a = largest; }
        if openable(c) > openable(largest) { largest = c; c = a; a = largest; }
        if is_node(a.child) {
            d = c;
            c = tree[2u * a.child + 1u];
            a = tree[2u * a.child];
        }
    }
    // A step is a float cut to two bits of mantissa, rounded up.
    let step = (bitcast<vec3u>(max((whole.high - whole.low) / 254.0, vec3(1e-30))) >> vec3(21u)) + 1u;
    let size = bitcast<vec3f>(step << vec3(21u));
    let origin = whole.low - 0.02 * size;  // so that a box which starts at step 0 has slack too
    let ab = in_steps(a, origin, size) | (in_steps(b, origin, size) << vec3(16u));
    let cd = in_steps(c, origin, size) | (in_steps(d, origin, size) << vec3(16u));
    let mask = vec3(0x00ff00ffu);
    let at = build.header + NODES + 4u * node;
    let children = vec4(address(a.child), address(c.child), address(b.child), address(d.child));
    arena[at] = vec4(bitcast<vec3u>(origin), step.x | (step.y << 10u) | (step.z << 20u));
    arena[at + 1u] = vec4((ab & mask) | ((cd & mask) << vec3(8u)), 0u);
    arena[at + 2u] = vec4(((ab >> vec3(8u)) & mask) | (cd & ~mask), 0u);
    arena[at + 3u] = select(vec4(0u), children, vec4(a.low.x, c.low.x, b.low.x, d.low.x) <= vec4(a.high.x, c.high.x, b.high.x, d.high.x));
    if node == 0u {
        let inactive = atomicLoad(&totals[6]);
        arena[build.header] = vec4(at, build.count, inactive, select(at, a.child, build.count == 1u && inactive == 0u));
        arena[build.header + 1u] = vec4(bitcast<vec3u>(whole.low), 0u);
        arena[build.header + 2u] = vec4(bitcast<vec3u>(whole.high), 0u);
    }
}

// Tells each wide node its parent. Up to three ancestors list it as a child, and only one of them is reached from the
// root. So each node climbs to the root, noting which of the last three ancestors lead down to it.
@compute @workgroup_size(64)
fn link(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let node = thread(id, groups);
    if node + 1u >= build.count { return; }
    let first = build.header + NODES;
    let own = arena[first + 4u * node + 3u];
    if all(own - 1u >= vec4(LEAF - 1u)) { return; }
    var leading = vec3(first + 4u * node, FAN, FAN);  // FAN is no address
    for (var above = node; above != 0u;) {
        above = parents[above];
        let children = arena[first + 4u * above + 3u];
        let found = any((children == leading.xxxx) | (children == leading.yyyy) | (children == leading.zzzz));
        leading = vec3(select(FAN, first + 4u * above, found), leading.xy);
        if all(leading == vec3(FAN)) { return; }
    }
    for (var k = 0u; k < 4u; k++) {
        if leading.x == first && is_node(own[k]) { arena[own[k] + 2u].w = first + 4u * node; }
    }
}
