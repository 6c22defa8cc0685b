//! The limits and tolerances that shape what a user sees, each with its unit and its reason.

/// Seconds in one step.
pub const TICK: f64 = 1.0 / 60.0;

/// Faster balls are slowed to this, in px/s.
pub const MAX_SPEED: f64 = 10_000.0;

/// How far above an open top the ceiling is, in px.
pub const HEADROOM: f64 = 65_536.0;

/// The share of the air that balls may cover. Equal discs can't pack beyond 90.7%.
pub const MAX_FILL: f64 = 0.9;

/// Added to every search in `f32`, in px: a few roundings at the far end of the largest world.
pub const ROUNDING: f32 = 0.04;

/// Overlap that counts as merely touching, as a share of the smaller radius. It lets positions
/// that were rounded to a few decimals stand as given.
pub const TOUCHING: f64 = 0.002;

/// The most overlap that a ball has at rest in a pile, as a share of the smaller radius.
pub const RESTING: f64 = 0.1;

/// The share of its radius that no load can press a ball into a wall or terrain.
pub const CORE: f64 = 0.6;

/// The gap within which still balls count as neighbours, as a share of each one's radius.
pub const SKIN: f32 = 0.05;

/// Overlap past which balls are moved apart outright, as a share of the smaller radius.
pub const JAMMED: f32 = 0.3;

/// The overlap that a contact preloads itself to stay under, as a share of the smaller radius.
pub const SAG: f32 = 0.03;

/// How long a preload takes to build up, in seconds. It must be slower than any pile rings.
pub const PRELOAD_TIME: f32 = 0.5;

/// How many times faster again the few contacts that are well past `SAG` preload themselves. A pile
/// can't sleep until the last of them has.
pub const PRELOAD_HASTE: f32 = 5.0;

/// The mean overlap that all contacts stiffen to stay under, as a share of the smaller radius.
pub const MEAN_SAG: f32 = 0.009;

/// Solver substeps in a tick: the least for a large world, the least for a small one, where they
/// cost little, and the most. Stiffness grows with their square.
pub const SUBSTEPS: [f32; 3] = [12.0, 48.0, 128.0];

/// The number of balls from which a world is large.
pub const LARGE_WORLD: f32 = 10_000.0;

/// A contact's natural frequency, in radians a substep. From 1 up, tall stacks ring forever.
pub const CONTACT_FREQUENCY: f32 = 0.85;

/// A contact's damping ratio. It puts the strongest loss near the lowest tone of a deep pile.
pub const CONTACT_DAMPING: f32 = 25.0;

/// The most speed that an overlap gives balls as they come apart, in px/s.
pub const RECOVERY_SPEED: f32 = 2.0;

/// About the ratio of masses from which a contact is lopsided. Releasing others unsettles deep
/// piles.
pub const LOPSIDED: f32 = 12.0;

/// The share of its push that a lopsided contact keeps in each substep while it is coming apart.
pub const RELEASE: f32 = 0.8;

/// The most that a contact pushes in a substep, in px/s. A speck between two boulders would
/// otherwise push ever harder, and shoot out at any speed.
pub const MAX_PUSH: f32 = 2.0 * MAX_SPEED as f32;

/// A ball in the crowd may rise this far in a span, in px, and not be thought to have gained
/// energy.
pub const SETTLING: f64 = 1e-3;

/// The most spans that one tick is cut into, which bounds its work.
pub const MAX_SPANS: usize = 16;

/// An island is calm if its rms speed is below what gravity gives in this many seconds: a pixel a
/// second at the default gravity.
pub const CALM_TIME: f64 = 0.002;

/// How far back that speed is averaged, in seconds, so that a turning point doesn't pass for rest.
pub const UNREST_TIME: f64 = 0.06;

/// An island that drifts as a whole at this share of the calm speed is sliding, and stays awake.
pub const SLIDING: f64 = 0.1;

/// A frictionless heap is a shallow sea, and a wide one would slosh for minutes. So an island of at
/// least this many balls is braked once its rms speed is below this many times the calm speed.
pub const SEA_BALLS: f64 = 1_000.0;
pub const SEA_SPEED: f64 = 4.0;

/// With no gravity, drag or contacts stop a ball outright below this speed, in px/s.
pub const STANDSTILL: f64 = 1e-3;

/// The most that a grab accelerates a ball, beyond holding it up, in px/s². That crosses a window
/// in a third of a second, yet presses on a pile like only sixty balls.
pub const GRAB_ACCELERATION: f64 = 30_000.0;

/// The most overlapping pairs that a saved state keeps as they are, for each ball and in addition.
/// A pile has under three a ball. Far more come from an edited file, and would stall the solver.
pub const SAVED_OVERLAPS_PER_BALL: usize = 24;
pub const SAVED_OVERLAPS: usize = 50_000;
