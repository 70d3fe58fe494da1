// Takes a grid of texels from one mip and layer. The lines after this file say which kind of texture `source` is.
@group(0) @binding(1) var<storage, read_write> texels: array<vec4u>;
@group(0) @binding(2) var<uniform> grid: Grid;

struct Grid { size: vec2u, origin: vec2u, step: u32, layer: u32 }

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < grid.size) {
        texels[id.y * grid.size.x + id.x] = bitcast<vec4u>(texel(grid.origin + id.xy * grid.step));
    }
}
