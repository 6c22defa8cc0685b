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

/// Overlap past which a contact stops bouncing and pushes instead, as a share of the smaller
/// radius: bounces alone can't hold a heavy ball off a light one.
pub const CRUSHING: f32 = 0.08;

/// The share of its radius that no load can press a ball into a wall or terrain.
pub const CORE: f64 = 0.6;

/// The gap within which still balls count as neighbours, as a share of each one's radius.
pub const SKIN: f32 = 0.08;

/// The overlap that the solver stiffens itself to stay under, as a share of the smaller radius.
pub const SAG: f32 = 0.04;

/// Solver substeps in a tick, at least and at most. Stiffness grows with their square.
pub const SUBSTEPS: [f32; 2] = [20.0, 96.0];

/// A contact's natural frequency, in radians a substep. From 1 up, tall stacks ring forever.
pub const CONTACT_FREQUENCY: f32 = 0.7;

/// A contact's damping ratio. It puts the strongest loss near the lowest tone of a deep pile.
pub const CONTACT_DAMPING: f32 = 10.0;

/// The most spans that one tick is cut into, which bounds its work.
pub const MAX_SPANS: usize = 16;

/// Ticks for which a whole island must be calm before it sleeps.
pub const CALM_TICKS: u8 = 20;

/// A ball is calm below the speed that gravity gives it in this many seconds.
pub const CALM_TIME: f64 = 0.004;

/// With no gravity, drag or contacts stop a ball outright below this speed, in px/s.
pub const STANDSTILL: f64 = 1e-3;

/// The most that a grab accelerates a ball, beyond holding it up, in px/s². That crosses a window
/// in a third of a second, yet presses on a pile like only sixty balls.
pub const GRAB_ACCELERATION: f64 = 30_000.0;
