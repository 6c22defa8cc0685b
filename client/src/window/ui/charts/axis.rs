//! An axis with round numbers on it.

use crate::window::units::{metric, rounded};

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub min: f64,
    pub max: f64,
    step: f64,
}

impl Axis {
    /// Runs from `min` to `max`, with at most `ticks` steps between its numbers.
    pub fn exact(min: f64, max: f64, ticks: usize) -> Self {
        let max = if max - min > 1e-9 { max } else { min + 1.0 };
        let least_step = (max - min) / ticks.max(1) as f64;
        let power = 10_f64.powf(least_step.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power);
        Self { min, max, step: steps.find(|&step| step >= least_step).unwrap_or(10.0 * power) }
    }

    /// Takes in zero and all of `values`, and ends on round numbers.
    pub fn around(values: impl Iterator<Item = f64>, ticks: usize) -> Self {
        let (min, max) = values.fold((0.0, 0.0), |(min, max), it| (it.min(min), it.max(max)));
        let Self { min, max, step } = Self::exact(min, max, ticks);
        Self {
            min: (min / step + 1e-6).floor() * step,
            max: (max / step - 1e-6).ceil() * step,
            step,
        }
    }

    /// How far along it `value` is, from 0 to 1.
    pub fn share(self, value: f64) -> f32 {
        ((value - self.min) / (self.max - self.min)) as f32
    }

    /// Its round numbers, each with its text.
    pub fn ticks(self) -> impl Iterator<Item = (f64, String)> {
        let [first, last] = [self.min / self.step - 1e-6, self.max / self.step + 1e-6];
        (first.ceil() as i64..=last.floor() as i64).map(move |index| {
            let value = rounded(index as f64 * self.step, 9);
            let text = metric(value);
            let (digits, prefix) = text.split_once(' ').unwrap_or_default();
            let short = digits.parse::<f64>().unwrap_or(value);
            let is_tiny = short != 0.0 && short.abs() < 1e-3;
            (value, if is_tiny { format!("{short:e}") } else { format!("{short}{prefix}") })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_takes_in_zero_and_every_value_and_has_round_numbers() {
        for (values, labels) in [
            (&[-4.2e6, 7.5e6][..], "-5M 0 5M 10M"),
            (&[0.31], "0 0.2 0.4"),
            (&[0.0031], "0 0.002 0.004"),
            (&[3.1e-5], "0 2e-5 4e-5"),
            (&[-900.0, -20.0], "-1k -500 0"),
            (&[0.0], "0 0.5 1"),
        ] {
            let axis = Axis::around(values.iter().copied(), 3);
            assert!(values.iter().all(|&value| (0.0..=1.0).contains(&axis.share(value))));
            assert_eq!(Vec::from_iter(axis.ticks().map(|(_, text)| text)).join(" "), labels);
        }
    }
}
