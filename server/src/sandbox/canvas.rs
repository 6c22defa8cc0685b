//! Paint in the order it was laid, so that one stroke can be lifted out from under later ones.
//!
//! A stroke is *wet* while its author can still undo it. Then it dries into the bottom of each
//! tile, so memory follows the painted area and the strokes that can be undone.

use std::{
    array,
    collections::{BTreeSet, HashMap, VecDeque},
};

use ballpit_protocol::{
    ErrorCode, PlayerId, Refusal,
    limits::{MAX_PAINT_MARKS, UNDO_DEPTH},
    paint::{Ink, Mark, Mask, Paint, SavedMark, TileKey},
};

use super::Brushwork;

/// A stroke has one ink, and so at most one mark on a tile.
#[derive(Clone, Copy, PartialEq)]
struct StrokeId(u64, Ink);

#[derive(Default)]
pub struct Canvas {
    stacks: HashMap<TileKey, Stack>,
    /// What shows of the stacks.
    paint: Paint,
    /// Each player's wet strokes, oldest first.
    wet: HashMap<PlayerId, VecDeque<(StrokeId, BTreeSet<TileKey>)>>,
    strokes: u64,
    marks: usize,
}

#[derive(Clone, Default)]
struct Stack {
    /// No two overlap or share an ink.
    dry: Vec<Mark>,
    /// Above those, oldest first.
    wet: Vec<(StrokeId, Mark)>,
}

/// A change that is worked out but not made, since the world may have no room for it.
pub struct Draft {
    /// Each tile's new stack, and what shows of it.
    tiles: Vec<(TileKey, Stack, Vec<Mark>)>,
    history: History,
}

enum History {
    Add(PlayerId, StrokeId),
    TakeBack(PlayerId),
    Forget,
}

impl Draft {
    fn new(stacks: impl Iterator<Item = (TileKey, Stack)>, history: History) -> Self {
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

impl Canvas {
    pub fn restore(saved: &[SavedMark]) -> Result<Self, Refusal> {
        check_marks(saved.len())?;
        let mut stacks: HashMap<TileKey, Stack> = HashMap::new();
        for (key, mark) in saved.iter().map(SavedMark::restore) {
            cover(&mut stacks.entry(key).or_default().dry, &mark);
        }
        let mut canvas = Self::default();
        canvas.commit(Draft::new(stacks.into_iter(), History::Forget));
        Ok(canvas)
    }

    pub fn paint(&self) -> &Paint {
        &self.paint
    }

    pub fn marks(&self) -> usize {
        self.marks
    }

    /// How many tiles `player`'s next `undo` would touch.
    pub fn last_stroke_tiles(&self, player: PlayerId) -> usize {
        self.last_stroke(player).map_or(0, |(_, tiles)| tiles.len())
    }

    fn last_stroke(&self, player: PlayerId) -> Option<&(StrokeId, BTreeSet<TileKey>)> {
        self.wet.get(&player)?.back()
    }

    fn stack(&self, key: TileKey) -> Stack {
        self.stacks.get(&key).cloned().unwrap_or_default()
    }

    pub fn draft_stroke(&self, player: PlayerId, work: &Brushwork) -> Result<Draft, Refusal> {
        check_marks(self.marks + work.tiles.len())?;
        let continued = self.last_stroke(player).filter(|(id, _)| work.extend && id.1 == work.ink);
        let id = continued.map_or(StrokeId(self.strokes, work.ink), |(id, _)| *id);
        let stacks = work.tiles.iter().map(|&(key, mask)| {
            let mut stack = self.stack(key);
            match stack.wet.iter_mut().rfind(|(stroke, _)| *stroke == id) {
                Some((_, begun)) => begun.mask = union(begun.mask, mask),
                None => stack.wet.push((id, Mark { ink: work.ink, mask })),
            }
            (key, stack)
        });
        Ok(Draft::new(stacks, History::Add(player, id)))
    }

    pub fn draft_undo(&self, player: PlayerId) -> Result<Draft, Refusal> {
        let (id, tiles) = self.last_stroke(player).ok_or_else(|| {
            Refusal::new(ErrorCode::NotFound, "this connection has no paint left to undo")
        })?;
        let stacks = tiles.iter().map(|&key| {
            let mut stack = self.stack(key);
            stack.wet.retain(|(stroke, _)| stroke != id);
            (key, stack)
        });
        Ok(Draft::new(stacks, History::TakeBack(player)))
    }

    pub fn draft_clear(&self) -> Draft {
        Draft::new(self.stacks.keys().map(|&key| (key, Stack::default())), History::Forget)
    }

    pub fn commit(&mut self, draft: Draft) {
        let keys: Vec<TileKey> = draft.tiles.iter().map(|(key, ..)| *key).collect();
        for (key, stack, shown) in draft.tiles {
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
        match draft.history {
            History::Add(player, id) => self.remember(player, id, keys),
            History::TakeBack(player) => drop(self.wet.entry(player).or_default().pop_back()),
            History::Forget => self.wet.clear(),
        }
    }

    fn remember(&mut self, player: PlayerId, id: StrokeId, keys: Vec<TileKey>) {
        self.strokes += 1;
        let strokes = self.wet.entry(player).or_default();
        match strokes.back_mut() {
            Some((last, tiles)) if *last == id => tiles.extend(keys),
            _ => strokes.push_back((id, keys.into_iter().collect())),
        }
        if strokes.len() > UNDO_DEPTH
            && let Some((oldest, tiles)) = strokes.pop_front()
        {
            self.dry(oldest, &tiles);
        }
    }

    /// So that one player's undo history cannot use up everyone's paint: when `marks` more would
    /// not fit, the largest history dries, unless it is `player`'s own.
    pub fn make_room(&mut self, player: PlayerId, marks: usize) {
        if check_marks(self.marks + marks).is_ok() {
            return;
        }
        let held = |by: &PlayerId| self.wet[by].iter().map(|(_, tiles)| tiles.len()).sum::<usize>();
        let largest = self.wet.keys().copied().max_by_key(|by| (held(by), *by));
        if let Some(largest) = largest.filter(|&largest| largest != player) {
            self.dry_all(largest);
        }
    }

    /// Makes a player's strokes permanent.
    pub fn dry_all(&mut self, player: PlayerId) {
        for (id, tiles) in self.wet.remove(&player).unwrap_or_default() {
            self.dry(id, &tiles);
        }
    }

    fn dry(&mut self, id: StrokeId, tiles: &BTreeSet<TileKey>) {
        for key in tiles {
            if let Some(stack) = self.stacks.get_mut(key) {
                self.marks -= stack.len();
                stack.dry(id);
                self.marks += stack.len();
            }
        }
    }
}

impl Stack {
    fn len(&self) -> usize {
        self.dry.len() + self.wet.len()
    }

    fn flatten(&self) -> Vec<Mark> {
        let mut shown = self.dry.clone();
        self.wet.iter().for_each(|(_, mark)| cover(&mut shown, mark));
        shown
    }

    /// What a permanent mark hides can never show again. With that cut away it overlaps nothing
    /// beneath it, and so can sink to the bottom.
    fn dry(&mut self, id: StrokeId) {
        if let Some(level) = self.wet.iter().position(|(stroke, _)| *stroke == id) {
            let (_, mark) = self.wet.remove(level);
            for (_, below) in &mut self.wet[..level] {
                below.mask = without(below.mask, mark.mask);
            }
            cover(&mut self.dry, &mark);
        }
        self.wet.retain(|(_, mark)| mark.mask != Mask::default());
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
        let mut canvas = Canvas::default();
        // Each stroke, with its author while it can be undone.
        let mut strokes: Vec<(Option<PlayerId>, Mark)> = Vec::new();
        for _ in 0..600 {
            let player = PlayerId(random.random_range(0..3));
            let own = strokes.iter().rposition(|(author, _)| *author == Some(player));
            match (random.random_range(0..10), own) {
                (0, _) => {
                    canvas.dry_all(player);
                    strokes.iter_mut().for_each(|(by, _)| *by = by.filter(|&by| by != player));
                }
                (1..4, Some(last)) => {
                    canvas.commit(canvas.draft_undo(player).unwrap());
                    strokes.remove(last);
                }
                (1..4, None) => assert!(canvas.draft_undo(player).is_err()),
                _ => {
                    let mut mask = Mask::default();
                    mask[0] = random.random::<u32>() & random.random::<u32>() | 1;
                    let inks = [Ink::Erase, Ink::Solid(Color(1)), Ink::Solid(Color(2))];
                    let ink = inks[random.random_range(0..3)];
                    let (reach, tiles) = (glam::DVec2::ZERO, vec![(KEY, mask)]);
                    let work = Brushwork { ink, extend: false, reach, tiles };
                    canvas.commit(canvas.draft_stroke(player, &work).unwrap());
                    strokes.push((Some(player), Mark { ink, mask }));
                }
            }
            let expected: Vec<Mark> = strokes.iter().map(|(_, mark)| mark.clone()).collect();
            for pixel in 0..32 {
                assert_eq!(ink_at(canvas.paint().marks(KEY), pixel), ink_at(&expected, pixel));
            }
        }
        (0..3).for_each(|player| canvas.dry_all(PlayerId(player)));
        assert!(canvas.marks() <= 3, "dry paint keeps one mark for each ink");
    }
}
