//! The closed form of motion under linear drag.

/// The exact effect of drag over some time `t`, under a steady acceleration `a`.
#[derive(Clone, Copy)]
pub struct Decay {
    /// The share of its velocity that a ball keeps.
    pub kept: f64,
    /// The mean of `kept` over the time: the ball gains `mean·a·t`, and coasts `mean·v·t`.
    pub mean: f64,
    /// The ball falls `fall·a·t²`.
    pub fall: f64,
}

impl Decay {
    /// These are the φ functions of exponential integrators, found by scaling and squaring. The
    /// platform's `exp` would round differently from one system to the next.
    #[inline]
    pub fn new(drag: f64, time: f64) -> Self {
        if drag == 0.0 {
            return Self { kept: 1.0, mean: 1.0, fall: 0.5 };
        }
        let (mut x, mut halvings) = (drag * time, 0);
        while x > 1.0 / 16.0 {
            (x, halvings) = (x / 2.0, halvings + 1);
        }
        const SERIES: [f64; 7] =
            [1.0 / 9.0, 1.0 / 8.0, 1.0 / 7.0, 1.0 / 6.0, 1.0 / 5.0, 1.0 / 4.0, 1.0 / 3.0];
        let fall = 0.5 * SERIES.iter().fold(1.0, |sum, factor| 1.0 - x * factor * sum);
        let mean = 1.0 - x * fall;
        (0..halvings).fold(Self { kept: 1.0 - x * mean, mean, fall }, |half, _| half.doubled())
    }

    /// The effect over twice the time.
    fn doubled(self) -> Self {
        let Self { kept, mean, fall } = self;
        Self {
            kept: kept * kept,
            mean: mean * (1.0 + kept) / 2.0,
            fall: (mean * mean + 2.0 * fall) / 4.0,
        }
    }
}
