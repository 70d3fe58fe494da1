// Composes a world's distance field. Lengths are in voxels, and sample (0, 0, 0) is the origin.

struct Sample { distance: f32, object: u32 }

struct Part {
    to_grid: mat4x3f,
    low: vec3u,  // the samples within BAND of the object, up to but without `high`
    triangles: u32,
    high: vec3u,
    object: u32,
    surfaces: u32,  // the first triangles, which have an area
    outward: f32,  // for a solid, 1, or -1 if it is mirrored; else 0
}

struct Sweep { axis: u32 }

@group(0) @binding(0) var<uniform> size: vec3u;
@group(0) @binding(1) var<uniform> part: Part;
@group(0) @binding(2) var<uniform> sweep: Sweep;
@group(0) @binding(3) var<storage, read> vertices: array<f32>;
@group(0) @binding(4) var<storage, read> indices: array<u32>;
@group(0) @binding(5) var<storage, read_write> field: array<Sample>;
@group(0) @binding(6) var<storage, read_write> nearness: array<atomic<u32>>;  // BAND less the distance, or 0; last, how far to sink
@group(0) @binding(7) var<storage, read_write> crossings: array<atomic<i32>>;
@group(0) @binding(8) var<storage, read_write> squares: array<f32>;  // two grids; first, an object's distances and skins
@group(0) @binding(9) var<storage, read_write> backs: array<atomic<u32>>;  // nearness to the back of a triangle

const BAND = 1.75;  // over a voxel's diagonal, so all eight samples around a point of a surface are exact
const SKIN = 0.55;  // interpolating an unsigned distance can give up to 0.5 on the surface itself
const THICK = 1.65;  // a wall that needs no skin
const DEEP = 0.4;  // how far inside a solid some sample must lie for it to be seen
const ROD_SKIN = 0.75;  // as SKIN, for a line
const STRIDE = 0.25;  // between the points of an edge that are covered
const OVERLAP = 0.2;  // half of a ray's least step
const FAR = 16.0;
const LANES = 16u;

fn thread(id: vec3u, groups: vec3u) -> u32 { return id.x + id.y * groups.x * 64u; }

fn address(at: vec3u) -> u32 { return at.x + size.x * (at.y + size.y * at.z); }

fn corner(index: u32) -> vec3f {
    let first = 3u * indices[index];
    return part.to_grid * vec4(vertices[first], vertices[first + 1u], vertices[first + 2u], 1.0);
}

fn edge_distance(a: vec3f, b: vec3f) -> f32 { return length(mix(a, b, saturate(dot(a, a - b) / dot(a - b, a - b)))); }

// How far the origin, seen along a triangle's unit normal, is within each edge, times the edge's length.
fn insets(a: vec3f, b: vec3f, c: vec3f, normal: vec3f) -> vec3f {
    return normal * mat3x3(cross(a, b - a), cross(b, c - b), cross(c, a - c));
}

fn triangle_distance(a: vec3f, b: vec3f, c: vec3f, normal: vec3f) -> f32 {
    if all(insets(a, b, c, normal) > vec3(0.0)) { return abs(dot(a, normal)); }
    return min(edge_distance(a, b), min(edge_distance(b, c), edge_distance(c, a)));
}

// On which side of an edge the origin lies. Swapping the ends always swaps the sign, so a column meets a shared edge once.
fn side(a: vec2f, b: vec2f) -> i32 {
    let p = a.x * b.y;
    let q = a.y * b.x;
    return select(-1, 1, select(select(b.x > a.x, a.y > b.y, a.y != b.y), p > q, p != q));
}

fn box_of(corners: mat3x3f, reach: f32, low: vec3u, high: vec3u) -> array<vec3u, 2> {
    let least = ceil(min(corners[0], min(corners[1], corners[2])) - reach);
    let most = floor(max(corners[0], max(corners[1], corners[2])) + reach) + 1.0;
    return array(vec3u(clamp(least, vec3f(low), vec3f(high))), vec3u(clamp(most, vec3f(low), vec3f(high))));
}

@compute @workgroup_size(64)
fn clear(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let at = thread(id, groups);
    if at < arrayLength(&field) { field[at] = Sample(FAR, 0u); }
}

// Each triangle marks the samples near it, walking the columns along its normal's largest axis.
@compute @workgroup_size(64)
fn scatter(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let triangle = thread(id, groups) / LANES;
    if triangle >= part.triangles { return; }
    let corners = mat3x3(corner(3u * triangle), corner(3u * triangle + 1u), corner(3u * triangle + 2u));
    let area = cross(corners[1] - corners[0], corners[2] - corners[0]);
    let extent = abs(area);
    let z = select(select(2u, 1u, extent.y > extent.z), 0u, extent.x > max(extent.y, extent.z));
    if part.outward != 0.0 { count_crossings(corners, area, id.x % LANES); }
    if triangle >= part.surfaces || extent[z] < 1e-30 { return; }
    let normal = normalize(area / extent[z]);
    let x = (z + 1u) % 3u;
    let y = (z + 2u) % 3u;
    let box = box_of(corners, BAND, part.low, part.high);
    let span = box[1] - box[0];
    for (var column = id.x % LANES; column < span[x] * span[y]; column += LANES) {
        var at = box[0];
        at[x] += column % span[x];
        at[y] += column / span[x];
        let plane = f32(at[z]) + dot(corners[0] - vec3f(at), normal) / normal[z];
        let reach = BAND / abs(normal[z]);
        let ends = vec2u(clamp(vec2(ceil(plane - reach), plane + reach + 1.0), vec2(f32(box[0][z])), vec2(f32(box[1][z]))));
        for (at[z] = ends.x; at[z] < ends.y; at[z]++) {
            let p = vec3f(at);
            let near = BAND - triangle_distance(corners[0] - p, corners[1] - p, corners[2] - p, normal);
            if near <= 0.0 { continue; }
            atomicMax(&nearness[address(at)], bitcast<u32>(near));
            if part.outward * dot(corners[0] - p, normal) > BAND - near - 1e-5 { atomicMax(&backs[address(at)], bitcast<u32>(near)); }
        }
    }
}

// Summed along z, the crossings give each sample's winding number.
fn count_crossings(corners: mat3x3f, area: vec3f, lane: u32) {
    let box = box_of(corners, 0.0, part.low, part.high);
    let span = box[1] - box[0];
    for (var column = lane; column < span.x * span.y; column += LANES) {
        let at = box[0].xy + vec2(column % span.x, column / span.x);
        let a = corners[0].xy - vec2f(at);
        let b = corners[1].xy - vec2f(at);
        let c = corners[2].xy - vec2f(at);
        let sides = side(a, b) + side(b, c) + side(c, a);
        let height = corners[0].z + select(0.0, dot(area.xy, a) / area.z, area.z != 0.0);
        let above = u32(clamp(ceil(height), f32(box[0].z), f32(box[1].z)));
        if abs(sides) == 3 && above < part.high.z { atomicAdd(&crossings[address(vec3(at, above))], sides); }
    }
}

fn skin_address(at: u32) -> u32 { return at + arrayLength(&field); }

// One object's own distances, which leaves the working grids zero for the next. A sample that is outside a solid, and
// yet straight behind one of its triangles, looks through a wall, and notes the skin that a wall so thin needs.
@compute @workgroup_size(64)
fn measure(@builtin(global_invocation_id) id: vec3u) {
    let span = part.high - part.low;
    if id.x >= span.x * span.y { return; }
    var winding = 0;
    for (var z = 0u; z < span.z; z++) {
        let at = address(part.low + vec3(id.x % span.x, id.x / span.x, z));
        winding += atomicExchange(&crossings[at], 0);
        let near = bitcast<f32>(atomicExchange(&nearness[at], 0u));
        let back = bitcast<f32>(atomicExchange(&backs[at], 0u));
        let sees_through = winding == 0 && back > 0.0 && near < BAND - 0.01;
        squares[at] = select(BAND - near, near - BAND, winding != 0);
        squares[skin_address(at)] = select(0.0, SKIN * saturate(1.0 - (near - back) / THICK), sees_through);
    }
}

fn beside(at: vec3u, way: u32, steps: i32) -> u32 {
    let step = (vec3i(vec3(way, way / 3u, way / 9u) % 3u) + 1) % 3 - 1;
    return address(vec3u(clamp(vec3i(at) + step * steps, vec3i(part.low), vec3i(part.high) - 1)));
}

// What a solid needs around a sample so that no ray steps through it: nothing where it is thick, and a skin at a thin
// wall, or at a rod or a speck that has hardly a sample inside.
fn solid_skin(at: vec3u) -> f32 {
    var skin = 0.0;
    for (var way = 0u; way < 27u; way++) { skin = max(skin, squares[skin_address(beside(at, way, 1))]); }
    if skin > 0.0 { return skin; }
    var depth = max(-squares[address(at)], 0.0);
    for (var way = 0u; way < 81u && depth < DEEP; way++) {
        depth = max(depth, -squares[beside(at, way % 27u, 3 - i32(way / 27u))]);
    }
    return ROD_SKIN * saturate(1.0 - depth / DEEP);
}

// Takes the minimum of the field and one object's own.
@compute @workgroup_size(64)
fn compose(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let span = part.high - part.low;
    let number = thread(id, groups);
    if number >= span.x * span.y * span.z { return; }
    let place = part.low + vec3(number, number / span.x, number / (span.x * span.y)) % span;
    let at = address(place);
    var distance = squares[at];
    if distance >= BAND { return; }
    if part.outward == 0.0 { distance -= SKIN; } else if distance > -BAND { distance -= solid_skin(place); }
    // Where surfaces coincide, the first object keeps the sample, whatever the rounding.
    if distance < field[at].distance - 1e-4 { field[at] = Sample(distance, part.object); }
}

fn cell_corner(number: u32) -> vec3u { return vec3(number, number >> 1u, number >> 2u) & vec3(1u); }

// Interpolation rounds edges off. Where a point of a surface is left outside, its cell's samples must sink by that much,
// and by a little more for the sake of a ray's steps. A flat face is not outside, and stays where it is.
fn cover_point(point: vec3f) {
    let cell = vec3u(clamp(floor(point), vec3(0.0), vec3f(size - 2u)));
    let within = point - vec3f(cell);
    var outside = 0.0;
    for (var number = 0u; number < 8u; number++) {
        let weights = select(1.0 - within, within, cell_corner(number) == vec3(1u));
        outside += weights.x * weights.y * weights.z * field[address(cell + cell_corner(number))].distance;
    }
    if outside < 1e-3 { return; }
    let depth = outside + min(outside, OVERLAP);
    for (var number = 0u; number < 8u; number++) {
        atomicMax(&nearness[address(cell + cell_corner(number))], bitcast<u32>(depth));
    }
}

// Walks what lies in the grid of each edge of each triangle, once every object is in the field.
@compute @workgroup_size(64)
fn cover(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let edge = thread(id, groups);
    if edge >= 3u * part.surfaces { return; }
    let start = corner(edge);
    let along = corner(edge - edge % 3u + (edge + 1u) % 3u) - start;
    let inverse = 1.0 / select(along, vec3(1e-12), abs(along) < vec3(1e-12));
    let near = min(-start * inverse, (vec3f(size - 1u) - start) * inverse);
    let far = max(-start * inverse, (vec3f(size - 1u) - start) * inverse);
    let first = max(max(near.x, near.y), max(near.z, 0.0));
    let last = min(min(far.x, far.y), min(far.z, 1.0));
    if first >= last { return; }
    let points = min(ceil((last - first) * length(along) / STRIDE), 1024.0);
    for (var point = 0.0; point < points; point += 1.0) {
        cover_point(clamp(start + mix(first, last, point / points) * along, vec3(0.0), vec3f(size - 1u)));
    }
}

@compute @workgroup_size(64)
fn sink(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let at = thread(id, groups);
    if at >= arrayLength(&field) { return; }
    let depth = bitcast<f32>(atomicExchange(&nearness[at], 0u));
    if field[at].distance < FAR { field[at].distance -= depth; }
}

fn square_before(at: u32) -> f32 {
    if sweep.axis != 0u { return squares[at + (sweep.axis - 1u) * arrayLength(&field)]; }
    let outside = max(field[at].distance, 0.0);
    return outside * outside;
}

// Gives the samples beyond the band a distance that is a little short, by a distance transform along each axis in turn.
@compute @workgroup_size(64)
fn spread(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let at = thread(id, groups);
    if at >= arrayLength(&field) { return; }
    let stride = vec3(1u, size.x, size.x * size.y)[sweep.axis];
    let place = at / stride % size[sweep.axis];
    var best = square_before(at);
    for (var k = 1u; f32(k * k) < best; k++) {
        let before = square_before(at - min(k, place) * stride);
        let after = square_before(at + min(k, size[sweep.axis] - 1u - place) * stride);
        best = min(best, min(before, after) + f32(k * k));
    }
    if sweep.axis < 2u {
        squares[at + sweep.axis * arrayLength(&field)] = best;
    } else if field[at].distance == FAR {
        field[at].distance = max(sqrt(best) - 0.25, BAND - SKIN);
    }
}
