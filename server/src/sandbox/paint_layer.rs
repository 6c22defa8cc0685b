//! Paint in the order it was laid, so that one stroke can be undone beneath later ones.
//!
//! Once its author can no longer undo a stroke by itself, it is *retired*: merged with their other
//! old paint, which can still be taken back as a whole. Paint that is nobody's is permanent, and
//! lies at the bottom of each tile. So memory follows the painted area and the recent strokes.

use std::{
    array,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use ballpit_protocol::{
    PlayerId, Refusal,
    limits::MAX_PAINT_MARKS,
    paint::{Ink, Mark, Mask, Paint, SavedMark, TileKey},
};

use super::{allocation::Allocation, raster::RasterStroke};

/// A stroke has one ink, and so at most one mark on a tile.
#[derive(Clone, Copy, PartialEq)]
pub struct StrokeId(u64, Ink);

#[derive(Clone)]
pub struct Stroke {
    pub id: StrokeId,
    /// The tiles that it touches.
    pub tiles: BTreeSet<TileKey>,
}

#[derive(Clone, Default)]
pub struct PaintLayer {
    stacks: Arc<BTreeMap<TileKey, Arc<MarkStack>>>,
    /// The visible result of the stacks.
    paint: Paint,
    /// How many of the marks each player holds.
    held: BTreeMap<PlayerId, usize>,
    strokes: u64,
    marks: usize,
}

#[derive(Clone, Default)]
struct MarkStack {
    /// No two of these marks overlap or share an ink.
    permanent: Vec<Mark>,
    /// These lie above the permanent marks, oldest first.
    authored: Vec<AuthoredMark>,
}

#[derive(Clone)]
struct AuthoredMark {
    author: PlayerId,
    /// A retired mark belongs to no stroke.
    stroke: Option<StrokeId>,
    /// An undone mark keeps its place, for `redo`.
    is_hidden: bool,
    mark: Mark,
}

/// A change that is worked out but not made, since the world may have no room for it.
pub struct PaintEdit {
    /// Each tile's new stack, and what shows of it.
    tiles: Vec<(TileKey, MarkStack, Vec<Mark>)>,
}

impl PaintEdit {
    fn new(stacks: impl Iterator<Item = (TileKey, MarkStack)>) -> Self {
        let tiles = stacks.map(|(key, stack)| {
            let shown = stack.flatten();
            (key, stack, shown)
        });
        Self { tiles: tiles.collect() }
    }

    pub fn tiles(&self) -> impl Iterator<Item = (TileKey, &[Mark])> {
        self.tiles.iter().map(|(key, _, shown)| (*key, &shown[..]))
    }
}

impl PaintLayer {
    pub fn restore(saved: &[SavedMark]) -> Result<Self, Refusal> {
        check_marks(saved.len())?;
        let mut stacks: BTreeMap<TileKey, MarkStack> = BTreeMap::new();
        for (key, mark) in saved.iter().map(SavedMark::restore) {
            cover(&mut stacks.entry(key).or_default().permanent, &mark);
        }
        let mut layer = Self::default();
        layer.commit(PaintEdit::new(stacks.into_iter()));
        Ok(layer)
    }

    pub fn paint(&self) -> &Paint {
        &self.paint
    }

    pub fn marks(&self) -> usize {
        self.marks
    }

    pub fn allocation(&self, bytes_per_mark: usize) -> Allocation {
        Allocation::of(&self.stacks, self.marks * bytes_per_mark)
    }

    pub fn held_by(&self, player: PlayerId) -> usize {
        self.held.get(&player).copied().unwrap_or(0)
    }

    /// A copy of the stack of each of these tiles, after `change`.
    fn changed(
        &self,
        keys: impl IntoIterator<Item = TileKey>,
        mut change: impl FnMut(&mut MarkStack),
    ) -> impl Iterator<Item = (TileKey, MarkStack)> {
        keys.into_iter().map(move |key| {
            let mut stack =
                self.stacks.get(&key).map_or_else(MarkStack::default, |it| (**it).clone());
            change(&mut stack);
            (key, stack)
        })
    }

    /// The tiles on which one of `authors` has a mark.
    fn tiles_of(&self, authors: &BTreeSet<PlayerId>) -> Vec<TileKey> {
        let has_one =
            |stack: &MarkStack| stack.authored.iter().any(|it| authors.contains(&it.author));
        self.stacks.iter().filter(|(_, stack)| has_one(stack)).map(|(&key, _)| key).collect()
    }

    /// The stroke continues `last`, if it is meant to and has the same ink.
    pub fn plan_stroke(
        &self,
        author: PlayerId,
        raster: &RasterStroke,
        last: Option<&Stroke>,
    ) -> Result<(PaintEdit, Stroke), Refusal> {
        check_marks(self.marks + raster.tiles.len())?;
        let continued = last.filter(|last| raster.extend && last.id.1 == raster.ink);
        let id = continued.map_or(StrokeId(self.strokes, raster.ink), |last| last.id);
        let stacks = raster.tiles.iter().flat_map(|&(key, mask)| {
            self.changed([key], move |stack| match stack.level_of(id) {
                Some(level) => {
                    let begun = &mut stack.authored[level].mark;
                    begun.mask = union(begun.mask, mask);
                }
                None => {
                    let (stroke, mark) = (Some(id), Mark { ink: id.1, mask });
                    stack.authored.push(AuthoredMark { author, stroke, is_hidden: false, mark });
                }
            })
        });
        let tiles = raster.tiles.iter().map(|&(key, _)| key).collect();
        Ok((PaintEdit::new(stacks), Stroke { id, tiles }))
    }

    /// Hides `stroke` if it shows, and shows it again if it is hidden.
    pub fn plan_toggle(&self, stroke: &Stroke) -> PaintEdit {
        PaintEdit::new(self.changed(stroke.tiles.iter().copied(), |stack| {
            stack
                .level_of(stroke.id)
                .into_iter()
                .for_each(|at| stack.authored[at].is_hidden ^= true);
        }))
    }

    pub fn plan_removal(&self, author: PlayerId) -> PaintEdit {
        let remove = |stack: &mut MarkStack| stack.authored.retain(|it| it.author != author);
        PaintEdit::new(self.changed(self.tiles_of(&[author].into()), remove))
    }

    pub fn plan_clear(&self) -> PaintEdit {
        PaintEdit::new(self.stacks.keys().map(|&key| (key, MarkStack::default())))
    }

    pub fn commit(&mut self, edit: PaintEdit) {
        self.strokes += 1;
        for (key, stack, shown) in edit.tiles {
            self.replace(key, stack);
            if self.paint.marks(key) != shown {
                self.paint.set(key, shown);
            }
        }
    }

    fn replace(&mut self, key: TileKey, stack: MarkStack) {
        self.marks += stack.len();
        stack.authored.iter().for_each(|new| *self.held.entry(new.author).or_default() += 1);
        let stacks = Arc::make_mut(&mut self.stacks);
        let old =
            if stack.len() == 0 { stacks.remove(&key) } else { stacks.insert(key, stack.into()) };
        let Some(old) = old else { return };
        self.marks -= old.len();
        for &AuthoredMark { author, .. } in &old.authored {
            match self.held_by(author) - 1 {
                0 => self.held.remove(&author),
                left => self.held.insert(author, left),
            };
        }
    }

    /// Makes a change to these tiles that leaves what shows of them as it is.
    fn rearrange(
        &mut self,
        keys: impl IntoIterator<Item = TileKey>,
        change: impl Fn(&mut MarkStack),
    ) {
        for (key, stack) in self.changed(keys, change).collect::<Vec<_>>() {
            self.replace(key, stack);
        }
    }

    /// For a stroke that shows, and can no longer be undone by itself.
    pub fn retire(&mut self, stroke: &Stroke) {
        self.rearrange(stroke.tiles.iter().copied(), |stack| stack.retire(stroke.id));
    }

    /// For a stroke that is hidden, and can no longer be redone.
    pub fn discard(&mut self, stroke: &Stroke) {
        let discard =
            |stack: &mut MarkStack| stack.authored.retain(|it| it.stroke != Some(stroke.id));
        self.rearrange(stroke.tiles.iter().copied(), discard);
    }

    /// Keeps some players' histories from using up everyone's paint. When `marks` more would not
    /// fit, it makes the paint of those who hold more than `player` permanent, the largest first,
    /// and returns them.
    pub fn make_room(&mut self, player: PlayerId, marks: usize) -> BTreeSet<PlayerId> {
        let (mut lacking, mut authors) =
            ((self.marks + marks).saturating_sub(MAX_PAINT_MARKS), BTreeSet::new());
        if lacking > 0 {
            let mut holders: Vec<_> = self.held.iter().map(|(&by, &held)| (held, by)).collect();
            holders.sort_unstable();
            while let Some((held, by)) =
                holders.pop().filter(|&(_, by)| by != player && lacking > 0)
            {
                lacking = lacking.saturating_sub(held);
                authors.insert(by);
            }
            self.rearrange(self.tiles_of(&authors), |stack| stack.make_permanent(&authors));
        }
        authors
    }
}

impl MarkStack {
    fn len(&self) -> usize {
        self.permanent.len() + self.authored.len()
    }

    fn level_of(&self, id: StrokeId) -> Option<usize> {
        self.authored.iter().rposition(|it| it.stroke == Some(id))
    }

    fn flatten(&self) -> Vec<Mark> {
        let mut shown = self.permanent.clone();
        self.authored.iter().filter(|it| !it.is_hidden).for_each(|it| cover(&mut shown, &it.mark));
        shown
    }

    /// An author's retired marks go all together, so what one hides of another can be cut away. Two
    /// of one ink become one, unless a mark between them covers some of the lower.
    fn retire(&mut self, id: StrokeId) {
        let Some(level) = self.level_of(id) else { return };
        let (beneath, [retiring, ..]) = self.authored.split_at_mut(level) else { return };
        retiring.stroke = None;
        let mut between = Mask::default();
        for below in beneath.iter_mut().rev() {
            if below.author == retiring.author && below.stroke.is_none() {
                below.mark.mask = without(below.mark.mask, retiring.mark.mask);
                let is_clear = without(below.mark.mask, between) == below.mark.mask;
                if below.mark.ink == retiring.mark.ink && is_clear {
                    let merged = std::mem::take(&mut below.mark.mask);
                    retiring.mark.mask = union(retiring.mark.mask, merged);
                }
            }
            between = union(between, below.mark.mask);
        }
        self.authored.retain(|it| it.mark.mask != Mask::default());
    }

    /// What a permanent mark hides can never show again. With that cut away it overlaps nothing
    /// beneath it, and so can sink to the bottom.
    fn make_permanent(&mut self, authors: &BTreeSet<PlayerId>) {
        for each in std::mem::take(&mut self.authored) {
            if !authors.contains(&each.author) {
                self.authored.push(each);
            } else if !each.is_hidden {
                for below in &mut self.authored {
                    below.mark.mask = without(below.mark.mask, each.mark.mask);
                }
                cover(&mut self.permanent, &each.mark);
            }
        }
        self.authored.retain(|it| it.mark.mask != Mask::default());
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

    /// A stroke as a plain list of them all would keep it.
    struct Laid {
        author: Option<PlayerId>,
        stroke: Option<Stroke>,
        is_hidden: bool,
        mark: Mark,
    }

    fn lay(layer: &mut PaintLayer, author: PlayerId, ink: Ink, pixels: u32) -> Laid {
        let mask = array::from_fn(|row| if row == 0 { pixels } else { 0 });
        let (far_corner, tiles) = (glam::DVec2::ZERO, vec![(KEY, mask)]);
        let raster = RasterStroke { ink, extend: false, far_corner, tiles };
        let (edit, stroke) = layer.plan_stroke(author, &raster, None).unwrap();
        layer.commit(edit);
        Laid {
            author: Some(author),
            stroke: Some(stroke),
            is_hidden: false,
            mark: Mark { ink, mask },
        }
    }

    #[test]
    fn what_shows_is_every_stroke_that_was_not_taken_back_in_order() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(2);
        let (mut layer, mut laid) = (PaintLayer::default(), Vec::<Laid>::new());
        for _ in 0..1_500 {
            let player = PlayerId(random.random_range(0..3));
            let is_own = |it: &&mut Laid| it.author == Some(player);
            let mut own: Vec<_> = laid.iter_mut().filter(is_own).collect();
            let recent = own.iter().filter(|it| it.stroke.is_some()).count();
            let pick = random.random_range(0..recent.max(1));
            let picked = own.iter_mut().filter(|it| it.stroke.is_some()).nth(pick);
            match (random.random_range(0..40), picked) {
                (0, _) => {
                    layer.rearrange([KEY], |stack| stack.make_permanent(&[player].into()));
                    own.into_iter().for_each(|it| it.author = None);
                }
                (1, _) => {
                    layer.commit(layer.plan_removal(player));
                    laid.retain(|it| it.author != Some(player));
                    assert_eq!(layer.held_by(player), 0);
                }
                (2..10, Some(it)) => {
                    layer.commit(layer.plan_toggle(it.stroke.as_ref().unwrap()));
                    it.is_hidden ^= true;
                }
                (10..24, Some(it)) if it.is_hidden => layer.discard(&it.stroke.take().unwrap()),
                (10..24, Some(it)) => layer.retire(&it.stroke.take().unwrap()),
                _ => {
                    let inks = [Ink::Erase, Ink::Solid(Color(1)), Ink::Solid(Color(2))];
                    let pixels =
                        random.random::<u32>() & random.random::<u32>() & random.random::<u32>();
                    laid.push(lay(&mut layer, player, inks[random.random_range(0..3)], pixels | 1));
                }
            }
            let shown = laid.iter().filter(|it| !it.is_hidden);
            let expected: Vec<Mark> = shown.map(|it| it.mark.clone()).collect();
            for pixel in 0..32 {
                assert_eq!(ink_at(layer.paint().marks(KEY), pixel), ink_at(&expected, pixel));
            }
        }
    }

    #[test]
    fn retired_strokes_of_one_ink_take_one_mark() {
        let mut layer = PaintLayer::default();
        for pixel in 0..32 {
            let laid = lay(&mut layer, PlayerId(1), Ink::Erase, 1 << pixel);
            layer.retire(&laid.stroke.unwrap());
        }
        assert_eq!((layer.marks(), layer.held_by(PlayerId(1))), (1, 1));
    }
}
