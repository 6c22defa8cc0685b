//! Every limit and tolerance that shapes a result, each with its unit and its reason.
//!
//! Constants that only size a buffer or pace a search stay beside their code.

// Limits of a world.

/// Seconds in one step.
pub const TICK: f64 = 1.0 / 60.0;

/// Faster balls are slowed to this, in px/s. So is a ball's rim, about its centre.
pub const MAX_SPEED: f64 = 10_000.0;

/// The most spin that any ball can have, in rad/s: that of the smallest, of radius 0.5 px, when its
/// rim moves at [`MAX_SPEED`]. A larger ball is slowed to `MAX_SPEED / radius`.
pub const MAX_SPIN: f64 = 2.0 * MAX_SPEED;

/// How far above an open top the ceiling is, in px.
pub const HEADROOM: f64 = 65_536.0;

/// The share of the air that balls may cover. Equal discs can't pack beyond 90.7%.
pub const MAX_FILL: f64 = 0.9;

/// The most that a grab accelerates a ball, beyond holding it up, in px/s². That crosses a window
/// in a third of a second, yet presses on a pile like only sixty balls.
pub const GRAB_ACCELERATION: f64 = 30_000.0;

// Cutting a tick into spans.

/// The most spans that a tick is cut into merely because short ones are cheaper.
pub const USUAL_SPANS: usize = 16;

/// The balls and deflections that the spans of a tick may add up to. Past this and `USUAL_SPANS`,
/// the tick ends early, so that simulated time slows and no ball passes through another.
pub const TICK_WORK: usize = 1_500_000;

/// How far a typical ball should go in a span, in its radii: in a gas, and among lasting contacts.
pub const SPAN_TRAVEL: [f64; 2] = [2.5, 0.8];

/// The second of those applies once more than this share of the balls is in lasting contact.
pub const CONTACT_SHARE: f64 = 1.0 / 16.0;

/// A span isn't shortened once a typical ball goes less than this in it, in its radii. What is
/// still too much for it is a jam, and needs the contact solver.
pub const MIN_SPAN_TRAVEL: f64 = 0.02;

/// How often a ball should change course in a span. With more, chains of impacts
/// cross the seams between bands, and are undone and played again.
pub const SPAN_DEFLECTIONS: f64 = 1.3;

/// Deflections in a span on top of those, since a small world has no seams.
pub const SPARE_DEFLECTIONS: f64 = 2048.0;

/// The most impacts that the event solver plays in a span: for each ball, and in
/// addition. This bounds its memory.
pub const MAX_IMPACTS: [usize; 2] = [4, 4096];

/// A band that is hotter than the rest may have this many times its share of those.
pub const PASS_IMPACTS: usize = 3;

/// The most that the squares of the balls' travel in a span, in radii, may add up to while the
/// contact solver runs: for each ball, and in addition. The number of pairs grows with that sum.
pub const MAX_SWEEP: [f32; 2] = [4.0, 200_000.0];

/// The next span aims to use this share of `MAX_IMPACTS`, and this share of the travel that
/// `MAX_SWEEP` allows, so that few spans have to be tried again.
pub const SPAN_HEADROOM: [f64; 2] = [0.5, 0.85];

/// A span that was too long is tried again this many times shorter.
pub const SPAN_SHORTENING: f64 = 3.0;

// Searching and placing.

/// A ball gets a level of the grid apart from the others if it has this many times their speed, and
/// goes this many of its radii in a span. Each is for ballistic balls, and for those in contact.
pub const FAST_SPEED: [f32; 2] = [4.0, 3.0];
pub const FAST_TRAVEL: [f32; 2] = [1.0, 0.4];

/// Added to every search in `f32`, in px: a few roundings at the far end of the largest world.
pub const SEARCH_PADDING: f32 = 0.04;

/// Overlap that counts as merely touching, as a share of the smaller radius. It lets positions
/// that were rounded to a few decimals stand as given.
pub const TOUCHING_OVERLAP: f64 = 0.002;

/// The most overlap that a ball has at rest in a pile, as a share of the smaller radius.
pub const RESTING_OVERLAP: f64 = 0.1;

/// Overlap that is mere rounding of a position, in px.
pub const ROUNDING_OVERLAP: f64 = 1e-6;

/// Left between a ball and what it was moved clear of, in px, so that rounding leaves it clear.
pub const CLEARANCE: f64 = 1e-9;

/// The most overlapping pairs that a saved state keeps as they are: for each ball, and in addition.
/// A pile has under three a ball. Far more come from an edited file, and would stall the solver.
pub const SAVED_OVERLAPS: [usize; 2] = [24, 50_000];

// Impacts.

/// Times that differ by less than this are the same, in seconds. It covers rounding in `f64`.
pub const TIME_PRECISION: f64 = 1e-12;

/// Impacts within this many seconds of each other are solved together. At the speed limit that is
/// a millionth of a pixel.
pub const SIMULTANEOUS: f64 = 1e-10;

/// Two balls are closing only if their distance times their closing speed exceeds this, in px²/s.
/// Rounding leaves balls that have just stuck together closing at almost no speed.
pub const MIN_CLOSING: f64 = 1e-7;

/// The same for a ball's speed toward a surface, in px/s, and for its acceleration, in px/s².
pub const MIN_APPROACH: f64 = 1e-9;

/// The most steps of conservative advancement toward the end of a segment. A few are usual.
pub const ADVANCEMENT_STEPS: usize = 24;

/// A ball is caught in an inelastic collapse, and needs the contact solver, once its impacts in one
/// span times (1 − restitution) reach this.
pub const COLLAPSE_IMPACTS: f64 = 6.0;

/// A contact rests if the force that closes it would undo its bounce within twice this many
/// seconds: for inelastic contacts, and for elastic ones, whose bounces never die down.
pub const RESTING_TIME: [f64; 2] = [TICK, TICK / 8.0];

/// Simultaneous impacts get at most this many sweeps, and stop once a sweep changes speeds by
/// this share of what the first did.
pub const IMPACT_SWEEPS: usize = 32;
pub const IMPACT_PRECISION: f64 = 1e-9;

/// A ball follows curved terrain, and loses no energy to the joints between its segments, while it
/// meets them at less than this slope. It covers a joint's angle and the error of a traced normal.
pub const GLANCING_SLOPE: f64 = 0.2;

/// A ball in lasting contact does so only above this many times the resting speed. The direction in
/// which a slower one moves is mostly noise.
pub const GLANCING_SPEED: f32 = 2.0;

// The contact solver.

/// The share of its radius that no load can press a ball into a wall or terrain.
pub const HARD_CORE: f64 = 0.6;

/// The gap within which still balls count as neighbours, as a share of each one's radius.
pub const CONTACT_MARGIN: f32 = 0.05;

/// That gap grows as loads raise the substeps, up to this share. A ball that slips at the foot of a
/// deep pile is shot at its neighbours.
pub const LOADED_MARGIN: f32 = 0.4;

/// Any ball may be knocked on at this share of the typical speed, and has contacts that far out.
pub const KNOCK_ON_SPEED: f32 = 0.2;

/// A disturbance is followed again if it could reach a ball this share of a span sooner than was known.
pub const ARRIVAL_PRECISION: f32 = 0.1;

/// A span is solved again if a ball goes this many of its radii farther than its contacts foresaw,
/// as it may have passed through another.
pub const OVERSHOOT: f32 = 1.0;

/// That happens at most this many times, and for at most this many balls times substeps in a tick.
/// More balls than that are a pile, where each has neighbours enough to stop it.
pub const MAX_REDOS: usize = 4;
pub const REDO_WORK: f64 = 200_000.0;

/// A contact with no impulse still counts as touching if it overlaps by this much, in px.
pub const CONTACT_SLOP: f32 = 1e-3;

/// Overlap past which balls are moved apart outright, as a share of the smaller radius.
pub const MAX_OVERLAP: f32 = 0.3;

/// A ball is checked for that if a contact had this overlap a substep before the end, or if it went
/// this share of its radius farther than its contacts foresaw.
pub const SUSPECT_OVERLAP: f32 = 0.16;

/// The most checks in a tick: one for this many balls, and this many in addition.
pub const DEPENETRATION_WORK: [usize; 2] = [4, 2048];

/// The overlap that jammed balls are left with, so that the same pair doesn't come back at once.
pub const DEPENETRATED_OVERLAP: f64 = 0.21;

/// Two such balls move equally far, as the light one is usually wedged, unless their masses differ
/// by more than about this ratio. Lifting the heavy one could then add more energy than a blow
/// took.
pub const DEPENETRATION_MASS_RATIO: f64 = 1_100.0;

/// A ball that was moved by more than this share of its radius is checked against its neighbours.
pub const DEPENETRATION_SLOP: f64 = 0.005;

/// The overlap that a contact preloads itself to stay under, as a share of the smaller radius.
pub const PRELOAD_OVERLAP: f32 = 0.03;

/// The most that a preload can be, as a share of the smaller radius.
pub const MAX_PRELOAD: f32 = 0.99;

/// A contact with no cached load takes it from its overlap, if that is less than this share of the
/// smaller radius. No load explains a deeper one, so that is left to close gently.
pub const LOADED_OVERLAP: f32 = 2.0 * PRELOAD_OVERLAP;

/// How long a preload takes to build up, in seconds. It must be slower than any pile rings.
pub const PRELOAD_TIME: f32 = 0.5;

/// How many times faster again the few contacts that are well past `PRELOAD_OVERLAP` preload
/// themselves. A pile can't sleep until the last of them has.
pub const PRELOAD_BOOST: f32 = 5.0;

/// The mean overlap that all contacts stiffen to stay under, as a share of the smaller radius.
pub const MEAN_OVERLAP: f32 = 0.009;

/// From this share of an allowed overlap up to all of it nothing adapts, so that a pile can rest.
pub const DEAD_BAND: f32 = 0.8;

/// The shares by which the number of substeps changes in a tick: down at most while the mean
/// overlap is small, up for each multiple of `MEAN_OVERLAP` that it has reached, and up at most.
pub const STIFFENING: [f32; 3] = [0.02, 0.005, 0.2];

/// Substeps in a tick: the least for a large world, the least for a small one, where they cost
/// little, and the most. Stiffness grows with their square.
pub const SUBSTEPS: [f32; 3] = [12.0, 48.0, 128.0];

/// The number of balls from which a world is large.
pub const LARGE_WORLD: f32 = 10_000.0;

/// How far a typical ball should go in a substep, in its radii.
pub const SUBSTEP_TRAVEL: f64 = 1.0 / 8.0;

/// A contact's natural frequency, in radians a substep. From 1 up, tall stacks ring forever.
pub const CONTACT_FREQUENCY: f32 = 0.95;

/// A contact's damping ratio. It puts the strongest loss near the lowest tone of a deep pile.
pub const CONTACT_DAMPING: f32 = 25.0;

/// The most speed that an overlap gives balls as they come apart, in px/s.
pub const RECOVERY_SPEED: f32 = 2.0;

/// The most impulse that a contact gives in a substep, in px/s. A speck between two boulders would
/// otherwise push ever harder, and shoot out at any speed.
pub const MAX_IMPULSE: f32 = 2.0 * MAX_SPEED as f32;

/// Friction between two balls acts at one point between them, but no farther from a centre than
/// this many radii.
pub const MAX_LEVER: f32 = 1.1;

/// No cached load is larger, in px/s²: friction on the greatest impulse in the shortest substep.
pub const MAX_LOAD: f32 = 1e13;

/// Slower closing is never an impact in the contact solver, in px/s. It covers rounding in `f32`.
pub const MIN_IMPACT_SPEED: f64 = 0.01;

/// A blow is followed from contact to contact until it has fallen to this share of its speed.
pub const BLOW_PRECISION: f64 = 1e-4;

/// How many contacts may be visited to follow blows: at once, and in each tick on average. Past
/// that, as in a pile that is still falling, contacts bounce one by one, a substep apart.
pub const BLOW_WORK: [u32; 2] = [96_000, 3_000];

/// The most batches of eight contacts among which one thread follows blows. If it has more, it
/// takes only those that have been struck, and if more than this have, they bounce one by one.
pub const BLOW_BATCHES: usize = 48;

/// One by one, a contact may bounce once in this many substeps, times the share of energy that a
/// bounce takes. After that it pushes, which ends an inelastic collapse.
pub const SUBSTEPS_PER_BOUNCE: f32 = 8.0;

/// In each substep that it parts fast, a contact at restitution 0 sheds this share of the impulse
/// that it has gained in the span. Shedding its older load too would unsettle deep piles.
pub const UNLOADING: f32 = 0.2;

/// A ball may rise or sink this far in a span, in px, without a correction of its energy.
pub const ENERGY_SLACK: f64 = 1e-3;

/// The most that a correction raises kinetic energy in one span, as a share of it.
pub const MAX_ENERGY_ADDED: f64 = 0.1;

// Sleep.

/// An island may sleep if its rms speed is below what gravity gives in this many seconds. This
/// *sleep speed* is a pixel a second at the default gravity.
pub const SLEEP_SPEED_TIME: f64 = 0.002;

/// How far back that speed is averaged, in seconds, so that a turning point doesn't pass for rest.
pub const ACTIVITY_TIME: f64 = 0.06;

/// An island stays awake while any one ball moves at this many times the sleep speed.
pub const SLEEP_PEAK: f64 = 13.8;

/// An island that drifts as a whole at this share of the sleep speed is sliding, and stays awake.
pub const SLEEP_DRIFT: f64 = 0.1;

/// A ball that lies loose among sleepers joins them below this many times the sleep speed.
pub const RATTLER_SPEED: f64 = 4.0;

/// Its island may have this many balls, and it needs this many sleepers within a radius of its rim.
pub const RATTLER_BALLS: f32 = 3.0;
pub const RATTLER_CAGE: usize = 3;

/// Islands are checked for sleep on one tick in this many, as finding them takes a while.
pub const SLEEP_INTERVAL: u8 = 8;

/// Sleepers wake each other across gaps of this share of the smaller radius. That is more than a still ball's
/// contacts reach, so that one search wakes the whole island.
pub const WAKE_GAP: f64 = 0.5;

/// With no gravity, drag or contacts stop a ball outright below this speed, in px/s.
pub const STOP_SPEED: f64 = 1e-3;

// Links.

/// The share of its rate of stretching that a rod or rope leaves unopposed. It keeps links that
/// contradict each other solvable.
pub const LINK_SOFTNESS: f64 = 1e-4;

/// The share of its stretch that a rod or rope takes back in a substep, and the most speed at which
/// it does so, in px/s.
pub const LINK_RECOVERY: f64 = 0.017;
pub const LINK_RECOVERY_SPEED: f32 = 300.0;

/// The share of its impulse that warm starts a link. What it leaks must exceed `LINK_RECOVERY`, or
/// chains that share balls would ring forever.
pub const LINK_WARM_START: f32 = 0.97;

/// The fastest that a link may make its balls swing, in radians a substep: along a spring, which is
/// otherwise damped to a creep, and across any link, which otherwise gives way. Past 2 they blow up.
pub const MAX_LINK_FREQUENCY: [f64; 2] = [0.5, 1.0];

/// A link that turns by more radians than this in a substep loses energy.
pub const MAX_LINK_TURN: f32 = 0.25;

/// How many times a chain is solved in a substep, each time without the ropes that would push.
pub const ROPE_ATTEMPTS: usize = 3;

/// A world with springs and at most this many balls always takes the most substeps. A fast spring's
/// energy drifts if the substep follows its speed.
pub const STEADY_WORLD: usize = 500;

/// An assembly has kept its energy in a span if that has changed by less than this share.
pub const LINK_ENERGY_SLACK: f64 = 1e-4;

/// A linked ball stays awake while its acceleration would give it the sleep speed within this many
/// seconds. For a pendulum that is a swing of 0.06°.
pub const SWING_TIME: f64 = 2.0;

// Built walls and zones.

/// How far a wall should turn in a span, and the most that it may, in radians. Its ends follow
/// chords, so that it is shorter in between by the square of this over 8.
pub const SPAN_TURN: [f64; 2] = [0.05, 0.125];

/// A wall waits while it is the first share of a ball's radius deep in the ball. A span in which it
/// gets as deep as the second is tried again. Loads alone cause less, by `PRELOAD_OVERLAP`.
pub const WALL_OVERLAP: [f64; 2] = [0.04, 0.07];

/// A wall also waits while the balls that it presses on are on average this deep in a neighbour, as a
/// share of the smaller radius. Hot, jammed balls sink into each other without pushing back.
pub const WALL_CROWDING: f64 = 0.1;

/// Balls within this many px of a wall may rest on it.
pub const WALL_MARGIN: f64 = 0.25;

/// This share of a contact's preload counts as depth too, so that a slow wall can't wind it up.
pub const WALL_PRELOAD: f64 = 0.25;

/// This takes the place of `PRELOAD_OVERLAP` while a wall waits. No preload can part jammed balls,
/// so theirs would grow without end, and they would never sleep.
pub const JAMMED_OVERLAP: f32 = 0.2;

/// A wall that presses on a ball is also tried again if any of the contact solver's balls ends the
/// span this much faster than the wall could have batted it, in px/s.
pub const WALL_HEAT: f64 = 0.4 * MAX_SPEED;

/// A wall stands still for the rest of a tick if it would hit a free ball that has had this many impacts in the
/// span, at this many a second, and if so many take less than this share of a ball's speed.
pub const RATTLE_IMPACTS: f64 = 8.0;
pub const RATTLE_RATE: f64 = 4_000.0;
pub const RATTLE_LOSS: f64 = 0.25;

/// The shares of its speed that a wall tries in a span, one after another, before it stands still.
pub const WALL_PACES: [f64; 4] = [1.0, 1.0 / 4.0, 1.0 / 16.0, 1.0 / 128.0];

/// A dragged wall moves as if to get there in this many seconds, within these speeds in px/s.
pub const DRAG_TIME: f64 = 0.05;
pub const DRAG_SPEED: [f64; 2] = [120.0, 3_000.0];

/// Zones follow each of the contact solver's balls from substep to substep if it has at most this
/// many. Otherwise they follow only the fast ones, and take the rest to go straight through a span.
pub const TRACED_BALLS: usize = 2048;

// Tracing terrain.

/// A lone step in a long flat run becomes a ramp of this length on either side, in px.
pub const CONTOUR_RAMP: usize = 16;

/// A turn between two runs at least this long is a corner that someone meant, in px.
pub const CONTOUR_CORNER: usize = 3;

/// The smoothing filters: how far each reaches along the outline, and the most that it moves a
/// point, in px. The first removes single steps. The second evens out a slope whose steps change
/// their rhythm, and is held too tight to wear a small peg down.
pub const CONTOUR_FILTERS: [(usize, f64); 2] = [(7, 0.3), (17, 0.15)];

/// Points are dropped where that moves the surface by less than this, in px.
pub const CONTOUR_FLATNESS: f64 = 0.03;

/// A contour strays less than this from its tile, in px.
pub const CONTOUR_OVERHANG: f64 = 1.0;
