//! A planned change to one part.

use std::sync::Arc;

use ballpit_protocol::{
    PlayerId,
    part::{Design, Part, PartKind, Wall},
    text::PartName,
};

use crate::sandbox::author::Author;

/// Who built a part, and who changed it last. The scene's own parts are nobody's.
#[derive(Clone, Copy, Default)]
pub(super) struct Credits {
    pub(super) author: Option<PlayerId>,
    pub(super) editor: Option<Author>,
}

/// What a name is to stand for.
#[derive(Clone)]
pub struct PartChange {
    pub(super) name: PartName,
    /// With none, the part of that name goes.
    pub part: Option<Arc<Part>>,
    pub(super) credits: Credits,
    /// Whether there was a part of that name when the change was planned.
    pub(super) replaces: bool,
}

impl PartChange {
    pub(super) fn addition(part: Arc<Part>, credits: Credits) -> Self {
        Self { name: part.name.clone(), part: Some(part), credits, replaces: false }
    }

    pub(super) fn removal(name: &PartName) -> Self {
        Self { name: name.clone(), part: None, credits: Credits::default(), replaces: true }
    }

    pub(super) fn wall(&self) -> Option<&Wall> {
        if let Design::Wall(wall) = &self.part.as_ref()?.design { Some(wall) } else { None }
    }

    /// As how many balls or plain parts its memory counts, if its lists and text are the longest.
    pub fn items(&self) -> usize {
        match self.part.as_ref().map(|part| part.design.kind()) {
            Some(PartKind::Emitter) => 128,
            Some(PartKind::Text) => 16,
            _ => 1,
        }
    }

    /// Whether it comes to the same if `earlier` is not made before this.
    pub fn makes_needless(&self, earlier: &Self) -> bool {
        self.name == earlier.name && self.replaces && earlier.replaces
    }
}
