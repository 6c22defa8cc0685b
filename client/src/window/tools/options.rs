//! The tools, and the options that the user has chosen for them.

use std::ops::RangeInclusive;

use ballpit_protocol::{
    Color, CommandKind,
    ball::{Choice, SpawnGroup},
    part::PartKind,
    quantity::{Mass, Radius},
};

use super::stroke::Brush;
use crate::{
    session::Session,
    window::{
        camera::Camera,
        units::{Units, rounded},
    },
};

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
    Build,
}

impl Tool {
    pub const ALL: [Self; 7] = [
        Self::Grab,
        Self::Spawn,
        Self::Draw,
        Self::Erase,
        Self::Explode,
        Self::Build,
        Self::Inspect,
    ];

    /// The commands that it sends, the usual one first.
    fn kinds(self) -> &'static [CommandKind] {
        match self {
            Self::Grab => &[CommandKind::Grab],
            Self::Spawn => &[CommandKind::Spawn],
            Self::Draw => &[CommandKind::Paint],
            Self::Erase => &[CommandKind::Paint, CommandKind::Remove],
            Self::Explode => &[CommandKind::Explode],
            Self::Inspect => &[CommandKind::Get],
            Self::Build => &[CommandKind::Build],
        }
    }

    /// Why the user may do none of what this tool does.
    pub fn denial(self, session: &Session) -> Option<String> {
        let denials: Option<Vec<_>> =
            self.kinds().iter().map(|&kind| session.denial(kind)).collect();
        denials?.into_iter().next()
    }

    pub fn has_options(self) -> bool {
        !matches!(self, Self::Grab | Self::Inspect)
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
    /// What the Spawn tool's balls are like. With none, that is as the scene's own.
    pub ball_radius: Option<Radius>,
    pub ball_mass: Option<Mass>,
    pub ball_color: Option<Color>,
    /// What the Build tool makes.
    pub part: PartKind,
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
            ball_radius: None,
            ball_mass: None,
            ball_color: None,
            part: PartKind::Wall,
            presses: [0; _],
            sizes: [1.0; _],
        }
    }
}

impl ToolOptions {
    pub const SIZES: RangeInclusive<f32> = 0.25..=4.0;

    /// The radius in px from which the Spawn tool's size is changed, while it has none.
    pub const USUAL_RADIUS: f64 = 8.0;

    /// The command that a press of `tool` sends.
    pub fn kind(&self, tool: Tool) -> CommandKind {
        tool.kinds()[usize::from(tool == Tool::Erase && self.erases_balls)]
    }

    /// The mass of the Spawn tool's balls, unless the server chooses it.
    pub fn mass(&self, units: Units) -> Option<Mass> {
        self.ball_mass.or(self.ball_radius.and(units.usual_mass()))
    }

    /// `group` with the Spawn tool's settings, if that is the tool.
    pub(super) fn new_ball(&self, group: SpawnGroup, units: Units) -> SpawnGroup {
        if self.tool != Tool::Spawn {
            return group;
        }
        let (radius, mass) =
            (self.ball_radius.map(Choice::Value), self.mass(units).map(Choice::Value));
        SpawnGroup { radius, mass, color: self.ball_color.map(Choice::Value), ..group }
    }

    pub fn choose_part(&mut self, part: PartKind) {
        (self.part, self.presses[Tool::Build as usize]) = (part, 1);
    }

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
        if self.tool == Tool::Spawn {
            let radius = self.ball_radius.map_or(Self::USUAL_RADIUS, |it| it.0) * f64::from(factor);
            let (least, most) = Radius::RANGE.into_inner();
            self.ball_radius = Some(Radius(rounded(radius, 3).clamp(least, most)));
        }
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
