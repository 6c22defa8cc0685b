//! The charts: the server's figures with axes and a legend, and as CSV.

mod axis;
mod canvas;

use std::{collections::BTreeSet, fmt::Write, time::Duration};

use ballpit_protocol::{reply::Speeds, scene::Overlay};
use egui::{Align, Context, Id, Layout as Flow, Painter, Rect, Sense, UiBuilder, Vec2, vec2};
use egui_phosphor::regular as icon;

use self::canvas::{Canvas, Captions, TITLE};
use super::{
    Layout, UiState,
    theme::{self, ACCENT, BLUE},
    widgets::{IconButton, area, count},
};
use crate::window::{
    action::Action,
    files::NewFile,
    measurements::{Measurements, Quantity, Series, time_span, to_csv},
    platform_request::PlatformRequest,
    units::{Dimension, Units, metric},
};

const REFRESH: Duration = Duration::from_millis(125);
/// The least and the most that a time axis spans, in simulated seconds.
const SHORTEST_SPAN: f64 = 4.0;
const LONGEST_SPAN: f64 = 20.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chart {
    Energy,
    Histogram,
    Plot(Quantity),
}

/// The charts that are switched on.
pub fn charts(overlays: &BTreeSet<Overlay>, measurements: &Measurements) -> Vec<Chart> {
    let fixed = [(Overlay::Energy, Chart::Energy), (Overlay::Histogram, Chart::Histogram)];
    let fixed = fixed.into_iter().filter(|(overlay, _)| overlays.contains(overlay));
    let plots = measurements.plots.iter().map(|plot| Chart::Plot(plot.quantity));
    fixed.map(|(_, chart)| chart).chain(plots).collect()
}

/// What a chart shows.
enum Data<'a> {
    OverTime(&'static str, Dimension, Vec<&'a Series>),
    Speeds(&'a Speeds),
}

impl Chart {
    fn data(self, measurements: &Measurements) -> Option<Data<'_>> {
        Some(match self {
            Self::Energy => {
                Data::OverTime("Energy", Dimension::Energy, measurements.energy.iter().collect())
            }
            Self::Histogram => Data::Speeds(&measurements.stats.answer.as_ref()?.speeds),
            Self::Plot(quantity) => {
                let plot = measurements.plots.iter().find(|plot| plot.quantity == quantity)?;
                let (title, dimension) = quantity.label();
                Data::OverTime(
                    title,
                    dimension,
                    plot.lines.iter().map(|(_, series)| series).collect(),
                )
            }
        })
    }
}

pub(super) fn show(context: &Context, layout: &Layout, state: &mut UiState) {
    for (index, (&chart, &rect)) in state.charts.iter().zip(&layout.charts).enumerate() {
        if !matches!(chart, Chart::Plot(_)) {
            state.measurements.poll_stats(state.session, REFRESH);
        }
        let (data, units) = (chart.data(state.measurements), state.form.units);
        let shown = area(Id::new(("chart", index))).fixed_pos(rect.min).show(context, |ui| {
            ui.allocate_exact_size(rect.size(), Sense::hover());
            ui.painter().add(theme::card().inner_margin(0).paint(rect));
            let place = (rect.shrink2(vec2(10.0, 7.0)), 2.0 * TITLE - 6.0);
            match &data {
                Some(Data::OverTime(title, dimension, series)) => {
                    over_time(ui.painter(), place, (title, *dimension), series, units);
                }
                Some(Data::Speeds(speeds)) => histogram(ui.painter(), place, speeds, units),
                None => {}
            }
            let corner = rect.right_top() + vec2(-4.0 - 2.0 * TITLE, 4.0);
            let row =
                UiBuilder::new().max_rect(Rect::from_min_size(corner, vec2(2.0 * TITLE, TITLE)));
            let mut row = ui.new_child(row.layout(Flow::left_to_right(Align::Center)));
            row.spacing_mut().item_spacing = Vec2::ZERO;
            let save =
                IconButton::new(icon::DOWNLOAD_SIMPLE, "Save as CSV", "All that it has measured.");
            let close = IconButton::new(icon::X, "Close", "Put the chart away.");
            [save, close].map(|button| button.show(&mut row, Vec2::splat(TITLE)))
        });
        let [saves, closes] = shown.inner;
        let file = data.filter(|_| saves).map(|data| table(&data, units));
        state.output.platform_requests.extend(file.map(PlatformRequest::Save));
        match chart {
            _ if !closes => {}
            Chart::Energy => state.output.actions.push(Action::Toggle(Overlay::Energy)),
            Chart::Histogram => state.output.actions.push(Action::Toggle(Overlay::Histogram)),
            Chart::Plot(quantity) => state.measurements.plots.retain(|it| it.quantity != quantity),
        }
    }
}

fn over_time(
    painter: &Painter,
    place: (Rect, f32),
    (title, dimension): (&str, Dimension),
    series: &[&Series],
    units: Units,
) {
    let ([first, last], factor) = (time_span(series).unwrap_or_default(), units.factor(dimension));
    let start = first.max(last - LONGEST_SPAN);
    let visible: Vec<Vec<_>> = series
        .iter()
        .map(|it| it.samples.range(it.samples.partition_point(|it| it.time < start)..).collect())
        .collect();
    let entry = |series: &&Series| {
        let value = series.samples.back().map(|last| metric(last.value / factor));
        (format!("{}: {}", series.name, value.unwrap_or_default().trim_end()), series.color)
    };
    let legend = series.iter().map(entry).collect();
    let captions = Captions { title, unit: units.symbol(dimension), x_unit: "s", legend };
    let span = [start - first, (last - first).max(SHORTEST_SPAN)];
    let values = visible.iter().flatten().map(|sample| sample.value / factor);
    let canvas = Canvas::new(painter, place, captions, span, values);
    // The first line goes on top, so a total shows only where it differs from its parts.
    for (series, samples) in series.iter().zip(&visible).rev() {
        for run in samples.chunk_by(|_, next| !next.follows_gap) {
            canvas.line(run.iter().map(|it| [it.time - first, it.value / factor]), series.color);
        }
    }
}

fn histogram(painter: &Painter, place: (Rect, f32), speeds: &Speeds, units: Units) {
    let width = speeds.bin_width / units.factor(Dimension::Speed);
    let observed = speeds.counts.iter().copied().map(f64::from);
    let expected = speeds.expected.iter().copied().map(f64::from);
    let balls = count(observed.clone().sum::<f64>() as usize, "ball", "balls");
    let legend = vec![(balls, BLUE), ("Maxwell-Boltzmann".into(), ACCENT)];
    let captions =
        Captions { title: "Speeds", unit: "balls", x_unit: units.symbol(Dimension::Speed), legend };
    let span = [0.0, width * speeds.counts.len() as f64];
    let canvas =
        Canvas::new(painter, place, captions, span, observed.clone().chain(expected.clone()));
    for (bin, count) in observed.enumerate().filter(|(_, count)| *count > 0.0) {
        canvas.bar([0.08, 0.92].map(|edge| (bin as f64 + edge) * width), count, BLUE);
    }
    canvas
        .line(expected.enumerate().map(|(bin, count)| [(bin as f64 + 0.5) * width, count]), ACCENT);
}

fn table(data: &Data, units: Units) -> NewFile {
    let (title, csv) = match *data {
        Data::OverTime(title, dimension, ref series) => {
            (title, to_csv(series, units.symbol(dimension), units.factor(dimension)))
        }
        Data::Speeds(Speeds { bin_width, counts, expected }) => {
            let (unit, factor) = (units.symbol(Dimension::Speed), units.factor(Dimension::Speed));
            let mut csv = format!("from speed ({unit}),balls,Maxwell-Boltzmann\r\n");
            for (bin, (count, expected)) in counts.iter().zip(expected).enumerate() {
                let _ = write!(csv, "{},{count},{expected}\r\n", bin as f64 * bin_width / factor);
            }
            ("Speeds", csv)
        }
    };
    // Without a byte-order mark, Excel would garble the units' signs.
    let bytes = if csv.is_ascii() { csv } else { format!("\u{feff}{csv}") }.into();
    NewFile { name: format!("{}.csv", title.to_lowercase().replace(' ', "-")), bytes }
}
