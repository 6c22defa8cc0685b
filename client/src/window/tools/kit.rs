//! The tools, and the settings that the user has chosen for them.

use std::ops::RangeInclusive;

use ballpit_protocol::{Color, CommandKind, quantity::Radius};

use super::sketch::Brush;
use crate::window::camera::Camera;

/// Each shows on both a pale and a dark background.
pub const INKS: [Color; 6] = [
    Color(0x7a5c44),
    Color(0x64748b),
    Color(0x2fa84f),
    Color(0x2e86de),
    Color(0xe4572e),
    Color(0xf3a712),
];

/// In points, at size 1. On the screen, so that zooming in gives a finer line.
const PEN_RADIUS: f32 = 6.0;
const ERASER_RADIUS: f32 = 16.0;
/// Of the world's shorter side, at size 1.
const BLAST_SHARE: f32 = 1.0 / 6.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    /// Grabs a ball, and spawns where there is none.
    Hand,
    Spawn,
    Draw,
    Erase,
    Explode,
    Inspect,
}

impl Tool {
    pub const ALL: [Self; 6] =
        [Self::Hand, Self::Spawn, Self::Draw, Self::Erase, Self::Explode, Self::Inspect];

    pub fn kind(self) -> CommandKind {
        match self {
            Self::Hand => CommandKind::Grab,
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

pub struct Kit {
    pub tool: Tool,
    pub ink: Color,
    /// Whether the eraser takes balls in place of ground.
    pub erases_balls: bool,
    /// How often each tool has been pressed.
    presses: [u8; Tool::ALL.len()],
    /// Of each tool, relative to its usual.
    sizes: [f32; Tool::ALL.len()],
}

impl Default for Kit {
    fn default() -> Self {
        Self {
            tool: Tool::Hand,
            ink: INKS[0],
            erases_balls: false,
            presses: [0; _],
            sizes: [1.0; _],
        }
    }
}

impl Kit {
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

    /// In px: how far from the pointer a tool that has a size acts.
    pub(super) fn reach(&self, camera: &Camera) -> f32 {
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
        Brush { radius: self.reach(camera), ink: (self.tool == Tool::Draw).then_some(self.ink) }
    }
}
