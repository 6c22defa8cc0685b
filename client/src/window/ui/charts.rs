//! The two overlays that are charts, from the server's `stats`.

use std::time::Duration;

use ballpit_protocol::{Command, reply::Speeds, scene::Overlay};
use egui::{Align2, Color32, Context, FontId, Painter, Pos2, Rect, Sense, Stroke, vec2};

use super::{
    Layout,
    theme::{self, ACCENT, BLUE, HOVERED, MUTED, TEXT},
    widgets::{area, metric},
};
use crate::session::{Energy, QueryResults, Session};

const REFRESH: Duration = Duration::from_millis(125);
/// The least span of the energy chart's time axis, in simulated seconds.
const SHORTEST_SPAN: f64 = 4.0;
const TINY: FontId = FontId::proportional(11.0);

pub fn show(context: &Context, layout: &Layout, session: &mut Session) {
    for &(overlay, rect) in &layout.charts {
        session.poll(&Command::Stats, REFRESH);
        area(overlay.name().into()).fixed_pos(rect.min).show(context, |ui| {
            ui.allocate_exact_size(rect.size(), Sense::hover());
            ui.painter().add(theme::card().inner_margin(0).paint(rect));
            let (chart, results) = (Chart::new(ui.painter(), rect), &session.results);
            match (overlay, &results.stats) {
                (Overlay::Histogram, Some(stats)) => chart.histogram(&stats.speeds),
                (Overlay::Energy, _) => chart.energy(results),
                _ => {}
            }
        });
    }
}

struct Chart<'a> {
    painter: &'a Painter,
    /// The area inside the margins. The title is at its top, and the legend at its bottom.
    inner: Rect,
    plot: Rect,
}

impl<'a> Chart<'a> {
    fn new(painter: &'a Painter, card: Rect) -> Self {
        let inner = card.shrink2(vec2(12.0, 10.0));
        let plot = inner.with_min_y(inner.top() + 24.0).with_max_y(inner.bottom() - 20.0);
        painter.hline(plot.x_range(), plot.bottom(), Stroke::new(1.0, HOVERED));
        Self { painter, inner, plot }
    }

    /// `x` and `y` run from 0 to 1, rightward and upward.
    fn point(&self, x: f64, y: f64) -> Pos2 {
        self.plot.lerp_inside(vec2(x as f32, 1.0 - y as f32))
    }

    fn caption(&self, title: &str, value: &str, legend: &[(&str, Color32)]) {
        let Self { painter, inner, .. } = *self;
        painter.text(inner.left_top(), Align2::LEFT_TOP, title, theme::CAPTION, TEXT);
        painter.text(
            inner.right_top() + vec2(0.0, 1.0),
            Align2::RIGHT_TOP,
            value,
            theme::SMALL,
            MUTED,
        );
        let mut next = inner.left_bottom();
        for &(name, color) in legend {
            next.x = painter.text(next, Align2::LEFT_BOTTOM, name, TINY, color).right() + 10.0;
        }
    }

    fn energy(&self, results: &QueryResults) {
        let Some(last) = results.energy.back() else { return };
        let total = |sample: &Energy| sample.kinetic + sample.potential;
        let series = [
            ("Kinetic", ACCENT, (|sample| sample.kinetic) as fn(&Energy) -> f64),
            ("Potential", BLUE, |sample| sample.potential),
            ("Total", TEXT, total),
        ];
        let most = results.energy.iter().map(total).fold(f64::MIN_POSITIVE, f64::max);
        let start = results.energy[0].time;
        let span = (last.time - start).max(SHORTEST_SPAN);
        // The total goes underneath, where it shows if one of the others is all there is.
        for (_, color, value) in series.iter().rev() {
            let points = results.energy.iter().map(|sample| {
                self.point((sample.time - start) / span, (value(sample) / most).max(0.0))
            });
            self.painter.line(points.collect(), Stroke::new(1.5, *color));
        }
        let legend = series.map(|(name, color, _)| (name, color));
        self.caption("Energy", metric(total(last)).trim_end(), &legend);
    }

    fn histogram(&self, Speeds { bin_width, counts, expected }: &Speeds) {
        let bins = counts.len() as f64;
        let observed = counts.iter().copied().map(f64::from);
        let expected = expected.iter().copied().map(f64::from);
        let most = observed.clone().chain(expected.clone()).fold(1.0, f64::max);
        for (bin, count) in observed.enumerate().filter(|(_, count)| *count > 0.0) {
            let [left, right] = [0.08, 0.92].map(|edge| (bin as f64 + edge) / bins);
            let bar = Rect::from_two_pos(self.point(left, 0.0), self.point(right, count / most));
            self.painter.rect_filled(bar, 1, BLUE);
        }
        let curve = expected
            .enumerate()
            .map(|(bin, count)| self.point((bin as f64 + 0.5) / bins, count / most));
        self.painter.line(curve.collect(), Stroke::new(2.0, ACCENT));
        let range = format!("0 to {:.0} px/s", bin_width * bins);
        self.caption("Speeds", &range, &[("Balls", BLUE), ("Maxwell-Boltzmann", ACCENT)]);
    }
}
