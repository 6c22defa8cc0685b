//! Where things go, on a desktop and on a phone held either way. All sizes are in points.

use std::collections::BTreeSet;

use ballpit_protocol::scene::Overlay;
use egui::{Align2, Pos2, Rect, Vec2, pos2, vec2};

pub const GAP: f32 = 8.0;
/// A fingertip's width.
pub const BUTTON: f32 = 40.0;
const TOP_BAR: f32 = BUTTON + GAP;
pub const DOCK_PADDING: f32 = 4.0;
const DOCK: f32 = BUTTON + 2.0 * DOCK_PADDING;
/// Eight buttons and a divider.
const DOCK_LENGTH: f32 = 8.0 * BUTTON + 3.0 * DOCK_PADDING + 5.0;
const PANEL_WIDTH: f32 = 312.0;
const CHART: Vec2 = vec2(264.0, 156.0);
/// The widest row of a tool's settings.
const TRAY_WIDTH: f32 = 350.0;

pub struct Layout {
    pub top_bar: Rect,
    /// Whether the top bar has room for more than buttons.
    pub is_roomy: bool,
    /// What is left for the world.
    pub world: Rect,
    pub dock: Rect,
    pub is_dock_covered: bool,
    /// Where the tool's settings hang, and by which of their corners.
    pub tray: (Pos2, Align2),
    /// The middle of the bottom edge of the tool's hint, were there no settings.
    pub hint: Pos2,
    pub panel: Rect,
    pub charts: Vec<(Overlay, Rect)>,
    /// The middle of the top edge of the notices.
    pub notices: Pos2,
}

impl Layout {
    pub fn new(screen: Rect, has_panel: bool, overlays: &BTreeSet<Overlay>) -> Self {
        let (top_bar, below) = screen.split_top_bottom_at_y(screen.top() + TOP_BAR);
        let is_upright = screen.width() < 640.0 && screen.height() > screen.width();
        let is_flat = !is_upright && screen.height() < 480.0;
        let mut world = below.shrink(GAP).with_min_y(below.top());

        let panel = if is_upright {
            world.with_min_y(world.top() + 0.4 * world.height())
        } else {
            world.with_min_x(world.right() - PANEL_WIDTH)
        };
        let is_dock_covered = has_panel && is_upright;
        if is_dock_covered {
            world.max.y = panel.top() - GAP;
        } else if has_panel {
            world.max.x = panel.left() - GAP;
        }

        let dock = if is_flat {
            let length = DOCK_LENGTH.min(world.height());
            Align2::LEFT_CENTER.align_size_within_rect(vec2(DOCK, length), world)
        } else {
            let length = DOCK_LENGTH.min(world.width());
            Align2::CENTER_BOTTOM.align_size_within_rect(vec2(length, DOCK), world)
        };
        if is_flat {
            world.min.x = dock.right() + GAP;
        } else if !is_dock_covered {
            world.max.y = dock.top() - GAP;
        }
        let hint = world.center_bottom() - vec2(0.0, if is_upright { 0.0 } else { GAP });
        let tray = if !is_flat && world.right() - dock.right() >= TRAY_WIDTH + GAP {
            (dock.right_center() + vec2(GAP, 0.0), Align2::LEFT_CENTER)
        } else {
            (hint, Align2::CENTER_BOTTOM)
        };

        let charted = [Overlay::Energy, Overlay::Histogram]
            .into_iter()
            .filter(|chart| overlays.contains(chart));
        let charts = place_charts(charted.collect(), &mut world, is_upright);
        let notices = pos2(world.center().x, world.top() + 1.5 * GAP);
        let is_roomy = screen.width() >= 640.0;
        Self { top_bar, is_roomy, world, dock, is_dock_covered, tray, hint, panel, charts, notices }
    }
}

/// Above the world on an upright screen, which has height to spare, and else at its left.
fn place_charts(
    overlays: Vec<Overlay>,
    world: &mut Rect,
    is_upright: bool,
) -> Vec<(Overlay, Rect)> {
    let count = overlays.len() as f32;
    if count == 0.0 {
        return Vec::new();
    }
    let corner = world.min;
    let share = |length: f32| (length + GAP) / count - GAP;
    let (size, stride) = if is_upright {
        let size = vec2(share(world.width()), CHART.y.min(0.45 * world.height()));
        world.min.y += size.y + GAP;
        (size, vec2(size.x + GAP, 0.0))
    } else {
        let size = CHART.min(vec2(0.36 * world.width(), share(world.height())));
        world.min.x += size.x + GAP;
        (size, vec2(0.0, size.y + GAP))
    };
    let place = |index: usize| Rect::from_min_size(corner + stride * index as f32, size);
    overlays.into_iter().enumerate().map(|(index, overlay)| (overlay, place(index))).collect()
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
                let layout = Layout::new(screen, has_panel, &charts);
                let mut parts = vec![layout.top_bar, layout.world];
                parts.extend(has_panel.then_some(layout.panel));
                parts.extend((!layout.is_dock_covered).then_some(layout.dock));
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
