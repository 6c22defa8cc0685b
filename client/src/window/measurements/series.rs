//! Values over time, and the table that they make.

use std::{collections::VecDeque, fmt::Write, time::Duration};

use egui::Color32;

/// This is over ten minutes of a plot. Beyond it, the oldest samples go.
const MAX_SAMPLES: usize = 20_000;
/// If nothing was measured for this long, the line has a gap.
const LONGEST_WAIT: Duration = Duration::from_millis(1_500);

pub struct Series {
    pub name: String,
    pub color: Color32,
    pub samples: VecDeque<Sample>,
    /// When it was last measured, on the window's clock.
    measured: Duration,
}

#[derive(Clone, Copy)]
pub struct Sample {
    /// In simulated seconds.
    pub time: f64,
    pub value: f64,
    pub follows_gap: bool,
}

impl Series {
    pub fn new(name: String, color: Color32) -> Self {
        Self { name, color, samples: VecDeque::new(), measured: Duration::ZERO }
    }

    /// A sample takes the place of any at or after its time, as during a pause.
    pub fn record(&mut self, time: f64, value: f64, now: Duration) {
        let mut follows_gap = self.measured + LONGEST_WAIT < now;
        while let Some(replaced) = self.samples.pop_back_if(|sample| sample.time >= time) {
            follows_gap = replaced.follows_gap;
        }
        if self.samples.len() == MAX_SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back(Sample { time, value, follows_gap });
        self.measured = now;
    }
}

/// The first and the last time that any of the series has.
pub fn time_span(series: &[&Series]) -> Option<[f64; 2]> {
    let spans = series.iter().filter_map(|it| Some([it.samples.front()?, it.samples.back()?]));
    spans.map(|ends| ends.map(|end| end.time)).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

/// A column for the time since the first sample, and one for each series, divided by `factor`.
pub fn to_csv(series: &[&Series], unit: &str, factor: f64) -> String {
    let mut csv = "time (s)".to_owned();
    for Series { name, .. } in series {
        // A spreadsheet would run a label that starts like a formula.
        let guard = if name.starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        let title = if unit.is_empty() { name.clone() } else { format!("{name} ({unit})") };
        let _ = write!(csv, ",\"{guard}{}\"", title.replace('"', "\"\""));
    }
    let start = time_span(series).map_or(0.0, |[start, _]| start);
    let mut columns: Vec<_> = series.iter().map(|it| it.samples.iter().peekable()).collect();
    while let Some(time) =
        columns.iter_mut().filter_map(|it| Some(it.peek()?.time)).reduce(f64::min)
    {
        let _ = write!(csv, "\r\n{:.4}", time - start);
        for column in &mut columns {
            csv.push(',');
            if let Some(sample) = column.next_if(|sample| sample.time == time) {
                let _ = write!(csv, "{}", sample.value / factor);
            }
        }
    }
    csv + "\r\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series(name: &str, samples: &[(f64, f64, u64)]) -> Series {
        let mut series = Series::new(name.into(), Color32::RED);
        for &(time, value, now) in samples {
            series.record(time, value, Duration::from_secs(now));
        }
        series
    }

    #[test]
    fn a_time_in_which_nothing_was_measured_is_a_gap_and_a_pause_is_not() {
        let paused = [(1.0, 5.0, 1), (2.0, 6.0, 2), (2.0, 7.0, 3), (2.0, 8.0, 4), (3.0, 9.0, 5)];
        let recorded = series("", &[&paused[..], &[(10.0, 1.0, 12)]].concat());
        let kept: Vec<_> = recorded.samples.iter().map(|it| (it.value, it.follows_gap)).collect();
        assert_eq!(kept, [(5.0, false), (8.0, false), (9.0, false), (1.0, true)]);
    }

    #[test]
    fn a_table_lines_samples_up_by_time_and_keeps_labels_as_text() {
        let first = series("=1+\"2\"", &[(7.0, 100.0, 0), (7.5, 250.0, 0)]);
        let second = series("b, c", &[(7.5, -50.0, 0)]);
        assert_eq!(
            to_csv(&[&first, &second], "m", 100.0),
            "time (s),\"'=1+\"\"2\"\" (m)\",\"b, c (m)\"\r\n0.0000,1,\r\n0.5000,2.5,-0.5\r\n"
        );
    }
}
