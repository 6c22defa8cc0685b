//! Paint in the order it was laid, so that one stroke can be undone beneath later ones.
//!
//! Once its author can no longer undo a stroke, it is merged into the permanent paint at the bottom
//! of each tile. So memory follows the painted area and the strokes that can be undone.

use std::{
    array,
    collections::{BTreeSet, HashMap, VecDeque},
};

use ballpit_protocol::{
    ErrorCode, PlayerId, Refusal,
    limits::{MAX_PAINT_MARKS, UNDO_DEPTH},
    paint::{Ink, Mark, Mask, Paint, SavedMark, TileKey},
};

use super::raster::RasterStroke;

/// A stroke has one ink, and so at most one mark on a tile.
#[derive(Clone, Copy, PartialEq)]
struct StrokeId(u64, Ink);

#[derive(Default)]
pub struct PaintLayer {
    stacks: HashMap<TileKey, MarkStack>,
    /// The visible result of the stacks.
    paint: Paint,
    /// The strokes that each player can undo, oldest first, with the tiles that they touch.
    histories: HashMap<PlayerId, VecDeque<(StrokeId, BTreeSet<TileKey>)>>,
    strokes: u64,
    marks: usize,
}

#[derive(Clone, Default)]
struct MarkStack {
    /// No two of these marks overlap or share an ink.
    permanent: Vec<Mark>,
    /// These lie above the permanent marks, oldest first.
    undoable: Vec<(StrokeId, Mark)>,
}

/// A change that is worked out but not made, since the world may have no room for it.
pub struct PaintEdit {
    /// Each tile's new stack, and what shows of it.
    tiles: Vec<(TileKey, MarkStack, Vec<Mark>)>,
    history: HistoryChange,
}

enum HistoryChange {
    Add(PlayerId, StrokeId),
    Undo(PlayerId),
    Clear,
}

impl PaintEdit {
    fn new(stacks: impl Iterator<Item = (TileKey, MarkStack)>, history: HistoryChange) -> Self {
        let tiles = stacks.map(|(key, stack)| {
            let shown = stack.flatten();
            (key, stack, shown)
        });
        Self { tiles: tiles.collect(), history }
    }

    pub fn tiles(&self) -> impl Iterator<Item = (TileKey, &[Mark])> {
        self.tiles.iter().map(|(key, _, shown)| (*key, &shown[..]))
    }
}

impl PaintLayer {
    pub fn restore(saved: &[SavedMark]) -> Result<Self, Refusal> {
        check_marks(saved.len())?;
        let mut stacks: HashMap<TileKey, MarkStack> = HashMap::new();
        for (key, mark) in saved.iter().map(SavedMark::restore) {
            cover(&mut stacks.entry(key).or_default().permanent, &mark);
        }
        let mut layer = Self::default();
        layer.commit(PaintEdit::new(stacks.into_iter(), HistoryChange::Clear));
        Ok(layer)
    }

    pub fn paint(&self) -> &Paint {
        &self.paint
    }

    pub fn marks(&self) -> usize {
        self.marks
    }

    fn last_stroke(&self, player: PlayerId) -> Option<&(StrokeId, BTreeSet<TileKey>)> {
        self.histories.get(&player)?.back()
    }

    fn stack(&self, key: TileKey) -> MarkStack {
        self.stacks.get(&key).cloned().unwrap_or_default()
    }

    pub fn plan_stroke(
        &self,
        player: PlayerId,
        raster: &RasterStroke,
    ) -> Result<PaintEdit, Refusal> {
        check_marks(self.marks + raster.tiles.len())?;
        let continued =
            self.last_stroke(player).filter(|(id, _)| raster.extend && id.1 == raster.ink);
        let id = continued.map_or(StrokeId(self.strokes, raster.ink), |(id, _)| *id);
        let stacks = raster.tiles.iter().map(|&(key, mask)| {
            let mut stack = self.stack(key);
            match stack.undoable.iter_mut().rfind(|(stroke, _)| *stroke == id) {
                Some((_, begun)) => begun.mask = union(begun.mask, mask),
                None => stack.undoable.push((id, Mark { ink: raster.ink, mask })),
            }
            (key, stack)
        });
        Ok(PaintEdit::new(stacks, HistoryChange::Add(player, id)))
    }

    pub fn plan_undo(&self, player: PlayerId) -> Result<PaintEdit, Refusal> {
        let (id, tiles) = self.last_stroke(player).ok_or_else(|| {
            Refusal::new(ErrorCode::NotFound, "this connection has no paint left to undo")
        })?;
        let stacks = tiles.iter().map(|&key| {
            let mut stack = self.stack(key);
            stack.undoable.retain(|(stroke, _)| stroke != id);
            (key, stack)
        });
        Ok(PaintEdit::new(stacks, HistoryChange::Undo(player)))
    }

    pub fn plan_clear(&self) -> PaintEdit {
        PaintEdit::new(
            self.stacks.keys().map(|&key| (key, MarkStack::default())),
            HistoryChange::Clear,
        )
    }

    pub fn commit(&mut self, edit: PaintEdit) {
        let keys: Vec<TileKey> = edit.tiles.iter().map(|(key, ..)| *key).collect();
        for (key, stack, shown) in edit.tiles {
            self.marks += stack.len();
            let old = if stack.len() == 0 {
                self.stacks.remove(&key)
            } else {
                self.stacks.insert(key, stack)
            };
            self.marks -= old.map_or(0, |old| old.len());
            if self.paint.marks(key) != shown {
                self.paint.set(key, shown);
            }
        }
        match edit.history {
            HistoryChange::Add(player, id) => self.remember(player, id, keys),
            HistoryChange::Undo(player) => {
                drop(self.histories.entry(player).or_default().pop_back())
            }
            HistoryChange::Clear => self.histories.clear(),
        }
    }

    fn remember(&mut self, player: PlayerId, id: StrokeId, keys: Vec<TileKey>) {
        self.strokes += 1;
        let strokes = self.histories.entry(player).or_default();
        match strokes.back_mut() {
            Some((last, tiles)) if *last == id => tiles.extend(keys),
            _ => strokes.push_back((id, keys.into_iter().collect())),
        }
        if strokes.len() > UNDO_DEPTH
            && let Some((oldest, tiles)) = strokes.pop_front()
        {
            self.make_permanent(oldest, &tiles);
        }
    }

    /// Keeps one player's undo history from using up everyone's paint. When `marks` more would not
    /// fit, the largest history is made permanent, unless it is `player`'s own.
    pub fn make_room(&mut self, player: PlayerId, marks: usize) {
        if check_marks(self.marks + marks).is_ok() {
            return;
        }
        let held =
            |by: &PlayerId| self.histories[by].iter().map(|(_, tiles)| tiles.len()).sum::<usize>();
        let largest = self.histories.keys().copied().max_by_key(|by| (held(by), *by));
        if let Some(largest) = largest.filter(|&largest| largest != player) {
            self.forget_history(largest);
        }
    }

    /// Makes a player's strokes permanent.
    pub fn forget_history(&mut self, player: PlayerId) {
        for (id, tiles) in self.histories.remove(&player).unwrap_or_default() {
            self.make_permanent(id, &tiles);
        }
    }

    fn make_permanent(&mut self, id: StrokeId, tiles: &BTreeSet<TileKey>) {
        for key in tiles {
            if let Some(stack) = self.stacks.get_mut(key) {
                self.marks -= stack.len();
                stack.make_permanent(id);
                self.marks += stack.len();
            }
        }
    }
}

impl MarkStack {
    fn len(&self) -> usize {
        self.permanent.len() + self.undoable.len()
    }

    fn flatten(&self) -> Vec<Mark> {
        let mut shown = self.permanent.clone();
        self.undoable.iter().for_each(|(_, mark)| cover(&mut shown, mark));
        shown
    }

    /// What a permanent mark hides can never show again. With that cut away it overlaps nothing
    /// beneath it, and so can sink to the bottom.
    fn make_permanent(&mut self, id: StrokeId) {
        if let Some(level) = self.undoable.iter().position(|(stroke, _)| *stroke == id) {
            let (_, mark) = self.undoable.remove(level);
            for (_, below) in &mut self.undoable[..level] {
                below.mask = without(below.mask, mark.mask);
            }
            cover(&mut self.permanent, &mark);
        }
        self.undoable.retain(|(_, mark)| mark.mask != Mask::default());
    }
}

/// Lays `mark` over marks that don't overlap, and keeps them so.
fn cover(marks: &mut Vec<Mark>, mark: &Mark) {
    let mut merged = false;
    marks.retain_mut(|below| {
        merged |= below.ink == mark.ink;
        let combine = if below.ink == mark.ink { union } else { without };
        below.mask = combine(below.mask, mark.mask);
        below.mask != Mask::default()
    });
    if !merged {
        marks.push(mark.clone());
    }
}

pub fn union(a: Mask, b: Mask) -> Mask {
    array::from_fn(|row| a[row] | b[row])
}

pub fn without(a: Mask, b: Mask) -> Mask {
    array::from_fn(|row| a[row] & !b[row])
}

fn check_marks(marks: usize) -> Result<(), Refusal> {
    if marks <= MAX_PAINT_MARKS {
        return Ok(());
    }
    Err(Refusal::limit(format!(
        "paint is limited to {MAX_PAINT_MARKS} marks, each one stroke on one 32 px tile: \
         undo some, or ask the host to clear_paint"
    )))
}

#[cfg(test)]
mod tests {
    use ballpit_protocol::Color;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const KEY: TileKey = TileKey { y: 0, x: 0 };

    fn ink_at(marks: &[Mark], pixel: usize) -> Option<Ink> {
        marks.iter().rev().find(|mark| mark.mask[0] >> pixel & 1 == 1).map(|mark| mark.ink)
    }

    #[test]
    fn what_shows_is_every_stroke_that_was_not_undone_in_order() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(2);
        let mut layer = PaintLayer::default();
        // Each stroke, with its author while it can be undone.
        let mut strokes: Vec<(Option<PlayerId>, Mark)> = Vec::new();
        for _ in 0..600 {
            let player = PlayerId(random.random_range(0..3));
            let own = strokes.iter().rposition(|(author, _)| *author == Some(player));
            match (random.random_range(0..10), own) {
                (0, _) => {
                    layer.forget_history(player);
                    strokes.iter_mut().for_each(|(by, _)| *by = by.filter(|&by| by != player));
                }
                (1..4, Some(last)) => {
                    layer.commit(layer.plan_undo(player).unwrap());
                    strokes.remove(last);
                }
                (1..4, None) => assert!(layer.plan_undo(player).is_err()),
                _ => {
                    let mut mask = Mask::default();
                    mask[0] = random.random::<u32>() & random.random::<u32>() | 1;
                    let inks = [Ink::Erase, Ink::Solid(Color(1)), Ink::Solid(Color(2))];
                    let ink = inks[random.random_range(0..3)];
                    let (far_corner, tiles) = (glam::DVec2::ZERO, vec![(KEY, mask)]);
                    let raster = RasterStroke { ink, extend: false, far_corner, tiles };
                    layer.commit(layer.plan_stroke(player, &raster).unwrap());
                    strokes.push((Some(player), Mark { ink, mask }));
                }
            }
            let expected: Vec<Mark> = strokes.iter().map(|(_, mark)| mark.clone()).collect();
            for pixel in 0..32 {
                assert_eq!(ink_at(layer.paint().marks(KEY), pixel), ink_at(&expected, pixel));
            }
        }
        (0..3).for_each(|player| layer.forget_history(PlayerId(player)));
        assert!(layer.marks() <= 3, "permanent paint keeps one mark for each ink");
    }
}
