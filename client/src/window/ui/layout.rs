//! Where things go, on a desktop and on a phone held either way. All sizes are in points.

use std::collections::BTreeSet;

use ballpit_protocol::scene::Overlay;
use egui::{Align2, Pos2, Rect, Vec2, pos2, vec2};

pub const GAP: f32 = 8.0;
/// The side of a button, which is a fingertip's width.
pub const BUTTON: f32 = 40.0;
const TOP_BAR: f32 = BUTTON + GAP;
pub const TOOLBAR_PADDING: f32 = 4.0;
const TOOLBAR: f32 = BUTTON + 2.0 * TOOLBAR_PADDING;
/// The toolbar holds eight buttons and a divider.
const TOOLBAR_LENGTH: f32 = 8.0 * BUTTON + 3.0 * TOOLBAR_PADDING + 5.0;
const PANEL_WIDTH: f32 = 312.0;
/// A chart's width in a column and its height in a row, and how far the other side may vary.
const CHART: Vec2 = vec2(248.0, 140.0);
const NARROW_CHART: f32 = 170.0;
const LONG_CHART: f32 = 400.0;
const TALL_CHART: f32 = 200.0;
/// The width of the widest row of tool options.
const TOOL_OPTIONS_WIDTH: f32 = 330.0;

/// A smaller window is laid out at this size, and shows a corner of it.
const SMALLEST_SCREEN: Vec2 = vec2(280.0, 240.0);

pub struct Layout {
    pub top_bar: Rect,

    /// The viewport: what is left for the world.
    pub world: Rect,
    pub toolbar: Rect,
    pub is_toolbar_covered: bool,
    /// The anchor of the tool options, and which of their sides is at it.
    pub tool_options: (Pos2, Align2),
    pub panel: Rect,
    pub charts: Vec<(Overlay, Rect)>,
    /// The middle of the top edge of the notices.
    pub notices: Pos2,
}

impl Layout {
    /// `shape` is the world's size.
    pub fn new(screen: Rect, shape: Vec2, has_panel: bool, overlays: &BTreeSet<Overlay>) -> Self {
        let screen = Rect::from_min_size(screen.min, screen.size().max(SMALLEST_SCREEN));
        let (top_bar, below) = screen.split_top_bottom_at_y(screen.top() + TOP_BAR);
        let is_portrait = screen.width() < 520.0 || screen.width() < screen.height().min(640.0);
        let is_short = !is_portrait && screen.height() < 480.0;
        let mut world = below.shrink(GAP).with_min_y(below.top());

        let panel = if is_portrait {
            world.with_min_y(world.top() + 0.4 * world.height())
        } else {
            world.with_min_x(world.right() - PANEL_WIDTH)
        };
        let is_toolbar_covered = has_panel && is_portrait;
        if is_toolbar_covered {
            world.max.y = panel.top() - GAP;
        } else if has_panel {
            world.max.x = panel.left() - GAP;
        }

        let toolbar = if is_short {
            let length = TOOLBAR_LENGTH.min(world.height());
            Align2::LEFT_CENTER.align_size_within_rect(vec2(TOOLBAR, length), world)
        } else {
            let length = TOOLBAR_LENGTH.min(world.width());
            Align2::CENTER_BOTTOM.align_size_within_rect(vec2(length, TOOLBAR), world)
        };
        if is_short {
            world.min.x = toolbar.right() + GAP;
        } else if !is_toolbar_covered {
            world.max.y = toolbar.top() - GAP;
        }
        let tool_options =
            if !is_short && world.right() - toolbar.right() >= TOOL_OPTIONS_WIDTH + GAP {
                (toolbar.right_center() + vec2(GAP, 0.0), Align2::LEFT_CENTER)
            } else if is_portrait && !is_toolbar_covered {
                world.max.y -= TOOLBAR + GAP;
                (toolbar.center_top() - vec2(0.0, GAP), Align2::CENTER_BOTTOM)
            } else {
                (world.center_bottom() - vec2(0.0, GAP), Align2::CENTER_BOTTOM)
            };

        let mut charted = vec![Overlay::Energy, Overlay::Histogram];
        charted.retain(|chart| overlays.contains(chart));
        let charts = place_charts(&charted, &mut world, shape);
        let notices = pos2(world.center().x, world.top() + 1.5 * GAP);
        Self { top_bar, world, toolbar, is_toolbar_covered, tool_options, panel, charts, notices }
    }
}

/// Puts the charts above the world or at its left, whichever leaves a world of `shape` larger.
fn place_charts(overlays: &[Overlay], world: &mut Rect, shape: Vec2) -> Vec<(Overlay, Rect)> {
    if overlays.is_empty() {
        return Vec::new();
    }
    let count = overlays.len() as f32;
    let share = |length: f32| (length + GAP) / count - GAP;
    let in_row = vec2(share(world.width()).min(LONG_CHART), CHART.y.min(0.45 * world.height()));
    let in_column = vec2(CHART.x.min(0.36 * world.width()), share(world.height()).min(TALL_CHART));
    let below = world.with_min_y(world.top() + in_row.y + GAP);
    let beside = world.with_min_x(world.left() + in_column.x + GAP);

    let fit = |frame: Rect| (frame.size() / shape).min_elem();
    let (size, along, align, rest) = if in_column.x < NARROW_CHART || fit(below) > fit(beside) {
        (in_row, Vec2::X, Align2::CENTER_TOP, below)
    } else {
        (in_column, Vec2::Y, Align2::LEFT_CENTER, beside)
    };
    let pitch = (size + Vec2::splat(GAP)) * along;
    let corner = align.align_size_within_rect(size + pitch * (count - 1.0), *world).min;
    *world = rest;
    let place = |index: usize| Rect::from_min_size(corner + pitch * index as f32, size);
    overlays.iter().enumerate().map(|(index, &overlay)| (overlay, place(index))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_overlaps_or_leaves_the_screen() {
        let charts = BTreeSet::from([Overlay::Energy, Overlay::Histogram]);
        for size in
            [[320.0, 568.0], [390.0, 844.0], [844.0, 390.0], [700.0, 700.0], [1280.0, 800.0]]
        {
            for has_panel in [false, true] {
                let screen = Rect::from_min_size(Pos2::ZERO, size.into());
                let layout = Layout::new(screen, vec2(1280.0, 720.0), has_panel, &charts);
                let mut parts = vec![layout.top_bar, layout.world];
                parts.extend(has_panel.then_some(layout.panel));
                parts.extend((!layout.is_toolbar_covered).then_some(layout.toolbar));
                parts.extend(layout.charts.iter().map(|(_, rect)| rect));
                for (index, part) in parts.iter().enumerate() {
                    assert!(part.is_positive() && screen.contains_rect(*part), "{size:?}: {part}");
                    let clash =
                        parts[..index].iter().find(|other| other.shrink(0.5).intersects(*part));
                    assert_eq!(clash, None, "{size:?}: {part}");
                }
            }
        }
    }
}
