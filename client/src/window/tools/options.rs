//! The tools, and the options that the user has chosen for them.

use std::ops::RangeInclusive;

use ballpit_protocol::{Color, CommandKind, quantity::Radius};

use super::stroke::Brush;
use crate::window::camera::Camera;

/// Each of these shows on both a pale and a dark background.
pub const BRUSH_COLORS: [Color; 6] = [
    Color(0x7a5c44),
    Color(0x64748b),
    Color(0x2fa84f),
    Color(0x2e86de),
    Color(0xe4572e),
    Color(0xf3a712),
];

/// The brushes' radii at size 1. They are in points on the screen, so zooming in gives a finer
/// line.
const PEN_RADIUS: f32 = 6.0;
const ERASER_RADIUS: f32 = 16.0;
/// The blast's radius at size 1, as a share of the world's shorter side.
const BLAST_SHARE: f32 = 1.0 / 6.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    /// Grabs a ball, and spawns where there is none.
    Grab,
    Spawn,
    Draw,
    Erase,
    Explode,
    Inspect,
}

impl Tool {
    pub const ALL: [Self; 6] =
        [Self::Grab, Self::Spawn, Self::Draw, Self::Erase, Self::Explode, Self::Inspect];

    pub fn kind(self) -> CommandKind {
        match self {
            Self::Grab => CommandKind::Grab,
            Self::Spawn => CommandKind::Spawn,
            Self::Draw | Self::Erase => CommandKind::Paint,
            Self::Explode => CommandKind::Explode,
            Self::Inspect => CommandKind::Get,
        }
    }

    pub fn has_size(self) -> bool {
        matches!(self, Self::Draw | Self::Erase | Self::Explode)
    }
}

pub struct ToolOptions {
    pub tool: Tool,
    pub color: Color,
    /// Whether the eraser removes balls in place of terrain.
    pub erases_balls: bool,
    /// How often each tool has been pressed.
    presses: [u8; Tool::ALL.len()],
    /// Each tool's size, relative to its default.
    sizes: [f32; Tool::ALL.len()],
}

impl Default for ToolOptions {
    fn default() -> Self {
        Self {
            tool: Tool::Grab,
            color: BRUSH_COLORS[0],
            erases_balls: false,
            presses: [0; _],
            sizes: [1.0; _],
        }
    }
}

impl ToolOptions {
    pub const SIZES: RangeInclusive<f32> = 0.25..=4.0;

    /// A tool explains itself until it has been used twice.
    pub fn needs_hint(&self) -> bool {
        self.presses[self.tool as usize] < 2
    }

    pub(super) fn count_press(&mut self) {
        let presses = &mut self.presses[self.tool as usize];
        *presses = presses.saturating_add(1);
    }

    pub fn size_mut(&mut self) -> &mut f32 {
        &mut self.sizes[self.tool as usize]
    }

    pub fn resize(&mut self, factor: f32) {
        let size = self.size_mut();
        *size = (*size * factor).clamp(*Self::SIZES.start(), *Self::SIZES.end());
    }

    /// How far from the pointer a tool that has a size acts, in px.
    pub(super) fn radius(&self, camera: &Camera) -> f32 {
        let size = self.sizes[self.tool as usize];
        let points = match self.tool {
            Tool::Explode => return size * BLAST_SHARE * camera.world().size().min_elem(),
            Tool::Erase => ERASER_RADIUS,
            _ => PEN_RADIUS,
        };
        let (least, most) = Radius::RANGE.into_inner();
        (size * points / camera.scale()).clamp(least as f32, most as f32)
    }

    pub(super) fn brush(&self, camera: &Camera) -> Brush {
        Brush {
            radius: self.radius(camera),
            color: (self.tool == Tool::Draw).then_some(self.color),
        }
    }
}
