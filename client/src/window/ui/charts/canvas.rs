//! Draws a chart: its title, legend and axes, and lines and bars within those.

use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, Stroke, pos2, vec2};

use super::axis::Axis;
use crate::window::ui::theme::{self, HOVERED, MUTED, RAISED, TEXT};

const TINY: FontId = FontId::proportional(11.0);
/// The height of the title, and of a line of small text, in points.
pub const TITLE: f32 = 24.0;
const LINE: f32 = 14.0;
/// The least room for each number on the two axes, in points.
const TICK_SPACING: egui::Vec2 = vec2(38.0, 20.0);
const Y_LABELS: f32 = 34.0;

pub struct Canvas {
    painter: Painter,
    plot: Rect,
    x: Axis,
    y: Axis,
}

/// What is written round a chart.
pub struct Captions<'a> {
    pub title: &'a str,
    pub unit: &'a str,
    pub x_unit: &'a str,
    pub legend: Vec<(String, Color32)>,
}

impl Canvas {
    /// Draws all but the data in `rect`, with the last `buttons` points of the title's row left free.
    pub fn new(
        painter: &Painter,
        (rect, buttons): (Rect, f32),
        Captions { title, unit, x_unit, legend }: Captions,
        [x_min, x_max]: [f64; 2],
        values: impl Iterator<Item = f64>,
    ) -> Self {
        let painter = painter.with_clip_rect(rect.expand(4.0));
        let heading = painter.with_clip_rect(rect.with_max_x(rect.right() - buttons));
        let start = rect.left_top() + vec2(0.0, 9.0);
        let end = heading.text(start, Align2::LEFT_CENTER, title, theme::CAPTION, TEXT).right();
        heading.text(pos2(end + 6.0, start.y + 1.0), Align2::LEFT_CENTER, unit, TINY, MUTED);

        let mut next = egui::Vec2::ZERO;
        let entries = legend.into_iter().map(|(text, color)| {
            let text = painter.layout_no_wrap(text, TINY, color);
            if next.x > 0.0 && next.x + text.size().x > rect.width() {
                next = vec2(0.0, next.y + LINE);
            }
            let offset = next;
            next.x += text.size().x + 10.0;
            (offset, text)
        });
        let entries: Vec<_> = entries.collect();
        let legend = pos2(rect.left(), rect.bottom() - next.y - LINE);
        entries.into_iter().for_each(|(offset, text)| painter.galley(legend + offset, text, TEXT));

        let plot = Rect::from_min_max(
            rect.min + vec2(Y_LABELS, TITLE + 3.0),
            pos2(rect.right(), legend.y - LINE - 3.0),
        );
        let ticks = plot.size() / TICK_SPACING;
        let (x, y) =
            (Axis::exact(x_min, x_max, ticks.x as usize), Axis::around(values, ticks.y as usize));
        let canvas = Self { painter, plot, x, y };
        canvas.draw_axes(x_unit);
        canvas
    }

    fn draw_axes(&self, x_unit: &str) {
        let Self { painter, plot, x, y } = self;
        for (value, text) in y.ticks() {
            let height = self.point(x.min, value).y;
            painter.hline(
                plot.x_range(),
                height,
                Stroke::new(1.0, if value == 0.0 { HOVERED } else { RAISED }),
            );
            painter.text(pos2(plot.left() - 5.0, height), Align2::RIGHT_CENTER, text, TINY, MUTED);
        }
        let below = plot.right_bottom() + vec2(0.0, 3.0);
        let unit = painter.text(below, Align2::RIGHT_TOP, x_unit, TINY, MUTED);
        for (value, text) in x.ticks() {
            let along = self.point(value, y.min).x;
            painter.vline(along, plot.y_range(), Stroke::new(1.0, RAISED));
            if along + LINE < unit.left() {
                painter.text(pos2(along, below.y), Align2::CENTER_TOP, text, TINY, MUTED);
            }
        }
    }

    pub fn point(&self, x: f64, y: f64) -> Pos2 {
        self.plot.lerp_inside(vec2(self.x.share(x), 1.0 - self.y.share(y)))
    }

    pub fn line(&self, points: impl Iterator<Item = [f64; 2]>, color: Color32) {
        let points: Vec<_> = points.map(|[x, y]| self.point(x, y)).collect();
        match points[..] {
            [only] => self.painter.circle_filled(only, 1.5, color),
            _ => self.painter.line(points, Stroke::new(1.5, color)),
        };
    }

    pub fn bar(&self, [left, right]: [f64; 2], height: f64, color: Color32) {
        let bar = Rect::from_two_pos(self.point(left, 0.0), self.point(right, height));
        // One ball among thousands still shows.
        self.painter.rect_filled(bar.with_min_y(bar.top().min(bar.bottom() - 1.0)), 1, color);
    }
}
