//! Hands a frame to the GPU. Nothing else knows about OpenGL, and this needs only WebGL 1.
//!
//! This half of the egui glue is written by hand because egui's meshes and the instanced batches of
//! balls have to be drawn in one order. Tessellating 100,000 balls as egui shapes would be far too
//! slow.

use std::collections::HashMap;

use egui::{
    Color32, ColorImage, ImageData, Mesh, Rect, TextureId,
    emath::TSTransform,
    epaint::{ImageDelta, Primitive},
};
use macroquad::miniquad::{
    self, BlendFactor, BlendState, BlendValue, BufferId, BufferLayout, BufferSource, BufferType,
    BufferUsage, Equation, PassAction, Pipeline, PipelineParams, RenderingBackend, ShaderMeta,
    ShaderSource, UniformBlockLayout, UniformDesc, UniformType, UniformsSource,
    VertexAttribute as Attribute,
    VertexFormat::{Byte4, Float1, Float2},
    VertexStep,
};

use super::{
    FrameOutput,
    batch::{Batch, PlacedBatch},
    ui::theme::BACKDROP,
};

type Gl<'a> = &'a mut dyn RenderingBackend;

pub struct Renderer {
    gl: Box<dyn RenderingBackend>,
    resources: Resources,
}

/// What is kept on the GPU.
struct Resources {
    meshes: Pipeline,
    capsules: Pipeline,
    terrain: Pipeline,
    /// The corners of the unit square, and its two triangles.
    corners: BufferId,
    triangles: BufferId,
    vertices: DynamicBuffer,
    indices: DynamicBuffer,
    instances: DynamicBuffer,
    textures: HashMap<TextureId, miniquad::TextureId>,
}

/// Every shader takes these three, in this order.
const UNIFORMS: [&str; 3] = ["view", "detail", "area"];
type Uniforms = [[f32; 4]; 3];

impl Renderer {
    pub fn new() -> Self {
        let mut gl = miniquad::window::new_rendering_backend();
        Self { resources: Resources::new(&mut *gl), gl }
    }

    /// Gives the part of the screen that the frame wants a picture of, if there is one.
    pub fn draw(&mut self, frame: &FrameOutput) -> Option<ColorImage> {
        self.resources.draw(&mut *self.gl, frame);
        let screen = Screen::new(frame.pixels_per_point);
        let picture = frame.capture.and_then(|clip| DrawTarget { screen, clip }.read_pixels());
        self.gl.commit_frame();
        picture
    }
}

impl Resources {
    fn new(gl: Gl) -> Self {
        let corner = Attribute::new("corner", Float2);
        let each = |name, format| Attribute::with_buffer(name, format, 1);
        let mesh = [("position", Float2), ("uv", Float2), ("color", Byte4)]
            .map(|(name, format)| Attribute::new(name, format));
        let capsule = [
            corner.clone(),
            each("from", Float2),
            each("to", Float2),
            each("radius", Float1),
            each("color", Byte4),
        ];
        let square: [[f32; 2]; 4] = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];
        let mut fixed = |kind, data| gl.new_buffer(kind, BufferUsage::Immutable, data);
        Self {
            corners: fixed(BufferType::VertexBuffer, BufferSource::slice(&square)),
            triangles: fixed(BufferType::IndexBuffer, BufferSource::slice(&[0_u16, 1, 2, 0, 2, 3])),
            meshes: pipeline(gl, include_str!("render/mesh.glsl"), &mesh),
            capsules: pipeline(gl, include_str!("render/capsule.glsl"), &capsule),
            terrain: pipeline(gl, include_str!("render/terrain.glsl"), &[corner]),
            vertices: DynamicBuffer::new(BufferType::VertexBuffer),
            indices: DynamicBuffer::new(BufferType::IndexBuffer),
            instances: DynamicBuffer::new(BufferType::VertexBuffer),
            textures: HashMap::new(),
        }
    }

    fn draw(&mut self, gl: Gl, frame: &FrameOutput) {
        for (id, delta) in &frame.textures.set {
            self.upload(gl, *id, delta);
        }
        let [r, g, b, a] = BACKDROP.to_normalized_gamma_f32();
        gl.begin_default_pass(PassAction::clear_color(r, g, b, a));
        let screen = Screen::new(frame.pixels_per_point);
        for clipped in &frame.primitives {
            let target = DrawTarget { screen, clip: clipped.clip_rect };
            match &clipped.primitive {
                Primitive::Mesh(mesh) => self.draw_mesh(gl, target, mesh),
                Primitive::Callback(callback) => {
                    if let Some(placed) = callback.callback.downcast_ref() {
                        self.draw_batch(gl, target, placed);
                    }
                }
            }
        }
        // The scissor is reset, or it would also clip the next frame's clear.
        DrawTarget { screen, clip: Rect::EVERYTHING }.scissor(gl);
        gl.end_render_pass();
        let freed = frame.textures.free.iter().filter_map(|id| self.textures.remove(id));
        freed.for_each(|texture| gl.delete_texture(texture));
    }

    fn upload(&mut self, gl: Gl, id: TextureId, delta: &ImageDelta) {
        let ImageData::Color(image) = &delta.image;
        let ([width, height], bytes) = (image.size, image.as_raw());
        if let Some(([x, y], &texture)) = delta.pos.zip(self.textures.get(&id)) {
            gl.texture_update_part(texture, x as i32, y as i32, width as i32, height as i32, bytes);
        } else {
            let texture = gl.new_texture_from_rgba8(width as u16, height as u16, bytes);
            self.textures.insert(id, texture).into_iter().for_each(|old| gl.delete_texture(old));
        }
    }

    fn draw_mesh(&mut self, gl: Gl, target: DrawTarget, mesh: &Mesh) {
        let Some(&texture) = self.textures.get(&mesh.texture_id) else { return };
        for part in mesh.clone().split_to_u16() {
            let vertices = self.vertices.fill(gl, &part.vertices);
            let indices = self.indices.fill(gl, &part.indices);
            gl.apply_pipeline(&self.meshes);
            gl.apply_bindings_from_slice(&[vertices], indices, &[texture]);
            target.draw(gl, TSTransform::IDENTITY, Default::default(), part.indices.len(), 1);
        }
    }

    fn draw_batch(
        &mut self,
        gl: Gl,
        target: DrawTarget,
        PlacedBatch { batch, to_screen }: &PlacedBatch,
    ) {
        // The size of a physical pixel, in the world's px.
        let pixel = 1.0 / (to_screen.scaling * target.screen.pixels_per_point);
        match batch {
            Batch::Capsules { capsules, .. } if capsules.is_empty() => {}
            Batch::Capsules { capsules, shading } => {
                let instances = self.instances.fill(gl, capsules);
                gl.apply_pipeline(&self.capsules);
                gl.apply_bindings_from_slice(&[self.corners, instances], self.triangles, &[]);
                let detail = [pixel, f32::from(*shading as u8), 0.0, 0.0];
                target.draw(gl, *to_screen, [detail, [0.0; 4]], 6, capsules.len());
            }
            Batch::Terrain { texture, area, padding } => {
                let Some(&texture) = self.textures.get(texture) else { return };
                gl.apply_pipeline(&self.terrain);
                gl.apply_bindings_from_slice(&[self.corners], self.triangles, &[texture]);
                let detail = [pixel, 1.0 / (area.width() + 2.0 * padding), *padding, 0.0];
                target.draw(gl, *to_screen, [detail, bytemuck::cast(*area)], 6, 1);
            }
        }
    }
}

/// `source` holds both shaders, and tells them apart by `VERTEX`. Colours are premultiplied.
fn pipeline(gl: Gl, source: &str, attributes: &[Attribute]) -> Pipeline {
    let [vertex, fragment] = ["#define VERTEX", ""]
        .map(|stage| format!("#version 100\nprecision highp float;\n{stage}\n{source}"));
    let uniforms = UNIFORMS.map(|name| UniformDesc::new(name, UniformType::Float4)).into();
    let images = source.contains("sampler2D").then(|| "image".into()).into_iter().collect();
    let meta = ShaderMeta { images, uniforms: UniformBlockLayout { uniforms } };
    let shader = gl
        .new_shader(ShaderSource::Glsl { vertex: &vertex, fragment: &fragment }, meta)
        .expect("the shaders are valid GLSL ES 1.00");

    let layouts = [VertexStep::PerVertex, VertexStep::PerInstance]
        .map(|step_func| BufferLayout { step_func, ..BufferLayout::default() });
    let buffers = 1 + attributes.iter().map(|each| each.buffer_index).max().unwrap_or(0);
    let behind = BlendFactor::OneMinusValue(BlendValue::SourceAlpha);
    let color_blend = Some(BlendState::new(Equation::Add, BlendFactor::One, behind));
    let params = PipelineParams { color_blend, ..PipelineParams::default() };
    gl.new_pipeline(&layouts[..buffers], attributes, shader, params)
}

#[derive(Clone, Copy)]
struct Screen {
    /// The size in physical pixels.
    size: egui::Vec2,
    pixels_per_point: f32,
}

impl Screen {
    fn new(pixels_per_point: f32) -> Self {
        Self { size: miniquad::window::screen_size().into(), pixels_per_point }
    }
}

/// The part of the screen that a primitive may draw on.
#[derive(Clone, Copy)]
struct DrawTarget {
    screen: Screen,
    /// The clip rectangle, in points.
    clip: Rect,
}

impl DrawTarget {
    /// The clip rectangle as OpenGL takes it: left, bottom, width and height, in physical pixels.
    fn pixels(self) -> [i32; 4] {
        let Screen { size, pixels_per_point } = self.screen;
        let [min, max] = [self.clip.min, self.clip.max].map(|corner| {
            (corner.to_vec2() * pixels_per_point).round().clamp(egui::Vec2::ZERO, size)
        });
        let extent = (max - min).max(egui::Vec2::ZERO);
        [min.x, size.y - max.y, extent.x, extent.y].map(|pixels| pixels as i32)
    }

    fn scissor(self, gl: Gl) {
        let [left, bottom, width, height] = self.pixels();
        gl.apply_scissor_rect(left, bottom, width, height);
    }

    #[allow(unsafe_code, reason = "miniquad reads back only textures")]
    fn read_pixels(self) -> Option<ColorImage> {
        use miniquad::gl::{GL_RGBA, GL_UNSIGNED_BYTE, glReadPixels};

        let [left, bottom, width @ (1..), height @ (1..)] = self.pixels() else { return None };
        let size = [width as usize, height as usize];
        let mut pixels = vec![Color32::BLACK; size[0] * size[1]];
        let into = pixels.as_mut_ptr().cast();
        // SAFETY: the context is current, and `pixels` has four bytes for each pixel that is read.
        unsafe { glReadPixels(left, bottom, width, height, GL_RGBA, GL_UNSIGNED_BYTE, into) };
        Some(ColorImage::new(size, pixels.rchunks(size[0]).flatten().copied().collect()))
    }

    fn draw(
        self,
        gl: Gl,
        to_screen: TSTransform,
        [detail, area]: [[f32; 4]; 2],
        indices: usize,
        instances: usize,
    ) {
        let to_clip = egui::vec2(2.0, -2.0) * self.screen.pixels_per_point / self.screen.size;
        let (scale, offset) = (to_clip * to_screen.scaling, to_clip * to_screen.translation);
        let uniforms: Uniforms = [[scale.x, scale.y, offset.x - 1.0, offset.y + 1.0], detail, area];
        self.scissor(gl);
        gl.apply_uniforms(UniformsSource::table(&uniforms));
        gl.draw(0, indices as i32, instances as i32);
    }
}

/// A buffer that is filled anew for each draw call, and grows to fit.
struct DynamicBuffer {
    kind: BufferType,
    buffer: Option<BufferId>,
}

impl DynamicBuffer {
    fn new(kind: BufferType) -> Self {
        Self { kind, buffer: None }
    }

    fn fill<T>(&mut self, gl: Gl, data: &[T]) -> BufferId {
        if let Some(small) = self.buffer.take_if(|old| gl.buffer_size(*old) < size_of_val(data)) {
            gl.delete_buffer(small);
        }
        let room = BufferSource::empty::<T>(data.len().next_power_of_two());
        let buffer =
            *self.buffer.get_or_insert_with(|| gl.new_buffer(self.kind, BufferUsage::Stream, room));
        gl.buffer_update(buffer, BufferSource::slice(data));
        buffer
    }
}
