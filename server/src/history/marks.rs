//! Which marks are kept. Time is an argument.
//!
//! Marks thin out with age, each kind among its own. Whether one stays depends only on the marks
//! before it, and a player's marks make way only for each other, newest first. So no command of a
//! vandal's can push out a mark from before they began.

use std::time::{Duration, Instant};

use ballpit_protocol::{
    PlayerId, Role, Tick,
    identity::MarkId,
    limits::MAX_OWN_MARKS,
    reply::{MarkInfo, MarkReason},
    text::Name,
};

/// How often the server makes a mark while the world changes.
pub const TIMER_INTERVAL: Duration = Duration::from_secs(60);
/// Marks that commands caused are not thinned until they are this old, but limited in number.
const RECENT: Duration = Duration::from_secs(600);
const RECENT_OF_ONE_PLAYER: usize = 8;
const RECENT_OF_A_KIND: usize = 48;
/// Old marks are at least one part in this many of their age apart.
const THINNING: u32 = 8;
const LIFETIME: Duration = Duration::from_secs(24 * 3_600);

/// Why a mark is made.
#[derive(Clone)]
pub struct Occasion {
    pub reason: MarkReason,
    pub name: Option<Name>,
    pub by: Option<(PlayerId, Role)>,
}

impl Occasion {
    pub const TIMER: Self = Self { reason: MarkReason::Timer, name: None, by: None };
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A host asked for it.
    Own,
    Timer,
    BeforeHost,
    BeforePlayer,
}

pub struct Mark<T> {
    pub id: MarkId,
    pub occasion: Occasion,
    tick: Tick,
    made: Instant,
    pub content: T,
}

impl<T> Mark<T> {
    fn kind(&self) -> Kind {
        match self.occasion {
            Occasion { reason: MarkReason::Mark, .. } => Kind::Own,
            Occasion { by: None, .. } => Kind::Timer,
            Occasion { by: Some((_, Role::Host)), .. } => Kind::BeforeHost,
            Occasion { by: Some(_), .. } => Kind::BeforePlayer,
        }
    }

    fn player(&self) -> Option<PlayerId> {
        self.occasion.by.map(|(player, _)| player)
    }

    pub fn info(&self, now: Instant) -> MarkInfo {
        let Occasion { reason, name, .. } = self.occasion.clone();
        let age = (now - self.made).as_secs();
        MarkInfo { mark: self.id, tick: self.tick, name, reason, player: self.player(), age }
    }
}

pub struct Marks<T> {
    /// Oldest first.
    list: Vec<Mark<T>>,
    last_id: MarkId,
}

impl<T> Marks<T> {
    pub fn new() -> Self {
        Self { list: Vec::new(), last_id: MarkId(0) }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Mark<T>> {
        self.list.iter()
    }

    pub fn get(&self, id: MarkId) -> Option<&Mark<T>> {
        self.list.iter().find(|mark| mark.id == id)
    }

    pub fn push(&mut self, occasion: Occasion, content: T, tick: Tick, now: Instant) -> MarkId {
        self.thin(now);
        self.last_id.0 += 1;
        let new = Mark { id: self.last_id, occasion, tick, made: now, content };
        if let Some(index) = self.displaced_by(&new) {
            self.list.remove(index);
        }
        self.list.push(new);
        self.last_id
    }

    fn displaced_by(&self, new: &Mark<T>) -> Option<usize> {
        let kind = new.kind();
        let counts = |old: &Mark<T>| kind == Kind::Own || new.made - old.made < RECENT;
        let mut rivals: Vec<usize> = (0..self.list.len()).collect();
        rivals.retain(|&index| self.list[index].kind() == kind && counts(&self.list[index]));
        let mut of_player = rivals.clone();
        of_player.retain(|&index| self.list[index].player() == new.player());
        match kind {
            Kind::Own if rivals.len() >= MAX_OWN_MARKS => rivals.first().copied(),
            // A host is likeliest to want their latest marks, or the first of a long series.
            Kind::BeforeHost if rivals.len() >= RECENT_OF_A_KIND => rivals.get(1).copied(),
            Kind::BeforePlayer if of_player.len() >= RECENT_OF_ONE_PLAYER => of_player.pop(),
            Kind::BeforePlayer if rivals.len() >= RECENT_OF_A_KIND => {
                of_player.pop().or(rivals.pop())
            }
            Kind::Own | Kind::Timer | Kind::BeforeHost | Kind::BeforePlayer => None,
        }
    }

    /// The last timer's mark from before the lifetime stays, so that the marks span all of that.
    fn thin(&mut self, now: Instant) {
        let is_expired = |mark: &Mark<T>| mark.kind() != Kind::Own && now - mark.made > LIFETIME;
        let last_expired = self.iter().rfind(|mark| mark.kind() == Kind::Timer && is_expired(mark));
        let (spared, mut previous) = (last_expired.map(|mark| mark.id), [None; 4]);
        self.list.retain(|mark| {
            let (age, previous) = (now - mark.made, &mut previous[mark.kind() as usize]);
            let least_gap = match mark.kind() {
                Kind::Own => Duration::ZERO,
                Kind::Timer => age / THINNING,
                Kind::BeforeHost | Kind::BeforePlayer => age.saturating_sub(RECENT) / THINNING,
            };
            let stays = match is_expired(mark) {
                true => spared == Some(mark.id),
                false => previous.is_none_or(|previous| mark.made - previous >= least_gap),
            };
            *previous = if stays { Some(mark.made) } else { *previous };
            stays
        });
    }

    /// Drops a mark for lack of memory: a player's, else the one of the largest that gives least
    /// for its `bytes`, and only then the oldest that a host asked for. So the marks of a world that
    /// a vandal has bloated go before those from before.
    pub fn drop_least(&mut self, bytes: impl Fn(&T) -> usize) -> bool {
        let Some(newest) = self.list.last().map(|mark| mark.made) else { return false };
        let worth = |index: usize| {
            let mark = &self.list[index];
            let gap = index.checked_sub(1).map(|before| mark.made - self.list[before].made);
            // The newest may be what takes a `load` or a `rewind` back.
            let gap = gap.filter(|_| mark.made < newest).unwrap_or(LIFETIME);
            gap.div_duration_f64(newest - mark.made + TIMER_INTERVAL) / bytes(&mark.content) as f64
        };
        let automatic = (0..self.list.len()).filter(|&index| self.list[index].kind() != Kind::Own);
        let size = |index: usize| bytes(&self.list[index].content);
        let largest = automatic.clone().map(size).max().unwrap_or(0);
        let automatic = automatic.filter(|&index| 2 * size(index) > largest);
        let least = self.list.iter().rposition(|mark| mark.kind() == Kind::BeforePlayer);
        let least = least.or_else(|| automatic.min_by(|&a, &b| worth(a).total_cmp(&worth(b))));
        self.list.remove(least.unwrap_or(0));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn occasion(by: Option<(u64, Role)>) -> Occasion {
        let reason = if by.is_some() { MarkReason::Reset } else { MarkReason::Timer };
        Occasion { reason, name: None, by: by.map(|(id, role)| (PlayerId(id), role)) }
    }

    fn ids(marks: &Marks<()>) -> Vec<MarkId> {
        marks.iter().map(|mark| mark.id).collect()
    }

    #[test]
    fn the_timers_marks_span_a_day_and_thin_out_with_age() {
        let (mut marks, mut now) = (Marks::new(), Instant::now());
        for _ in 0..3 * 24 * 60 {
            now += TIMER_INTERVAL;
            marks.push(occasion(None), (), Tick(0), now);
        }
        let ages: Vec<u64> = marks.iter().map(|mark| mark.info(now).age).collect();
        assert!(ages.len() < 60 && (86_400..2 * 86_400).contains(&ages[0]), "{ages:?}");
        assert!(ages.windows(2).all(|pair| pair[0] - pair[1] <= 60 + pair[0] / 2), "{ages:?}");
    }

    #[test]
    fn no_flood_of_commands_pushes_out_an_earlier_mark_or_the_floods_first() {
        for identities in [1, 1_000] {
            let (mut marks, mut now) = (Marks::new(), Instant::now());
            for by in
                [None, Some((1, Role::Host)), Some((2, Role::Player)), Some((3, Role::Player))]
            {
                marks.push(occasion(by), (), Tick(0), now);
            }
            let before = ids(&marks);
            for count in 0..5_000 {
                now += Duration::from_millis(100);
                marks.push(
                    occasion(Some((3 + count % identities, Role::Player))),
                    (),
                    Tick(0),
                    now,
                );
            }
            assert!(ids(&marks).starts_with(&before) && ids(&marks).len() <= 2 + RECENT_OF_A_KIND);
            while ids(&marks).len() > before.len() {
                marks.drop_least(|()| 1);
            }
            assert_eq!(ids(&marks), before);
        }
    }
}
