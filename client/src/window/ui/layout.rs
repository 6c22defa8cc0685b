//! Where things go, on a desktop and on a phone held either way. All sizes are in points.

use egui::{Align2, Pos2, Rect, Vec2, pos2, vec2};

pub const GAP: f32 = 8.0;
/// The side of a button, which is a fingertip's width.
pub const BUTTON: f32 = 40.0;
const TOP_BAR: f32 = BUTTON + GAP;
pub const TOOLBAR_PADDING: f32 = 4.0;
const TOOLBAR: f32 = BUTTON + 2.0 * TOOLBAR_PADDING;
/// The toolbar holds nine buttons and a divider.
const TOOLBAR_LENGTH: f32 = 9.0 * BUTTON + 3.0 * TOOLBAR_PADDING + 5.0;
const PANEL_WIDTH: f32 = 312.0;
/// A chart's width in a column and its height in a row, and how far the other side may vary.
const CHART: Vec2 = vec2(264.0, 156.0);
const NARROW_CHART: f32 = 170.0;
const SHORT_CHART: f32 = 124.0;
const LONG_CHART: f32 = 400.0;
const TALL_CHART: f32 = 200.0;
/// The charts take at most this share of the world's height or width.
const CHARTS_SHARE: f32 = 0.55;
/// The width of the widest row of tool options.
const TRAY_WIDTH: f32 = 344.0;

/// A smaller window is laid out at this size, and shows a corner of it.
const SMALLEST_SCREEN: Vec2 = vec2(280.0, 240.0);

/// What there has to be room for.
#[derive(Clone, Copy)]
pub struct LayoutNeeds {
    /// The world's size.
    pub shape: Vec2,
    pub panel: bool,
    pub tray: bool,
    pub charts: usize,
}

pub struct Layout {
    pub top_bar: Rect,
    /// The viewport: what is left for the world.
    pub world: Rect,
    pub toolbar: Rect,
    pub is_toolbar_covered: bool,
    /// The room for the tool options, and where in it they go.
    pub tray: (Rect, Align2),
    pub panel: Rect,
    pub charts: Vec<Rect>,
    /// The middle of the top edge of the notices.
    pub notices: Pos2,
}

impl Layout {
    pub fn new(screen: Rect, needs: LayoutNeeds) -> Self {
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
        let is_toolbar_covered = needs.panel && is_portrait;
        if is_toolbar_covered {
            world.max.y = panel.top() - GAP;
        } else if needs.panel {
            world.max.x = panel.left() - GAP;
        }

        let mut toolbar = if is_short {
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
        // The tray never lies over the world. It goes beside the toolbar, which may make way for
        // it, or else on a strip of its own. An upright screen has the height to keep that always.
        let tray = if !is_short && world.width() >= toolbar.width() + GAP + TRAY_WIDTH {
            let overhang = toolbar.right() + GAP + TRAY_WIDTH - world.right();
            toolbar = toolbar.translate(vec2(-overhang.max(0.0), 0.0));
            let beside = toolbar.with_min_x(toolbar.right() + GAP).with_max_x(world.right());
            (beside, Align2::LEFT_CENTER)
        } else {
            let strip = world.with_min_y(world.bottom() - TOOLBAR);
            if (needs.tray || is_portrait) && !is_toolbar_covered {
                world.max.y = strip.top() - GAP;
            }
            (strip, Align2::CENTER_CENTER)
        };

        let charts = place_charts(needs.charts, &mut world, needs.shape);
        let notices = pos2(world.center().x, world.top() + 1.5 * GAP);
        Self { top_bar, world, toolbar, is_toolbar_covered, tray, panel, charts, notices }
    }
}

/// Puts the charts above the world or at its left, whichever leaves a world of `shape` larger.
fn place_charts(count: usize, world: &mut Rect, shape: Vec2) -> Vec<Rect> {
    if count == 0 {
        return Vec::new();
    }
    let share = |length: f32, count: usize| (length + GAP) / count as f32 - GAP;
    // Each gives a grid's columns and rows, and the size of a chart in it.
    let columns = count.min(((world.width() + GAP) / (NARROW_CHART + GAP)).max(1.0) as usize);
    let rows = count.div_ceil(columns);
    let height = CHART.y.min(share(CHARTS_SHARE * world.height(), rows));
    let above = ([columns, rows], vec2(share(world.width(), columns).min(LONG_CHART), height));
    let rows = count.min(((world.height() + GAP) / (SHORT_CHART + GAP)).max(1.0) as usize);
    let columns = count.div_ceil(rows);
    let width = CHART.x.min(share(CHARTS_SHARE * world.width(), columns));
    let beside = ([columns, rows], vec2(width, share(world.height(), rows).min(TALL_CHART)));

    let extent = |([columns, rows], size): ([usize; 2], Vec2)| {
        (size + Vec2::splat(GAP)) * vec2(columns as f32, rows as f32)
    };
    let below = world.with_min_y(world.top() + extent(above).y);
    let right = world.with_min_x(world.left() + extent(beside).x);
    let legibility = |size: Vec2| (size / vec2(NARROW_CHART, SHORT_CHART)).min_elem().min(1.0);
    let merit = |size: Vec2, rest: Rect| (legibility(size), (rest.size() / shape).min_elem());
    let (grid, align, rest) = if merit(above.1, below) > merit(beside.1, right) {
        (above, Align2::CENTER_TOP, below)
    } else {
        (beside, Align2::LEFT_CENTER, right)
    };
    let corner = align.align_size_within_rect(extent(grid) - Vec2::splat(GAP), *world).min;
    *world = rest;
    let ([columns, _], size) = grid;
    let place = |index| corner + extent(([index % columns, index / columns], size));
    (0..count).map(|index| Rect::from_min_size(place(index), size)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_overlaps_or_leaves_the_screen() {
        let phones = [[320.0, 568.0], [390.0, 844.0], [844.0, 390.0]];
        let sizes = phones.into_iter().chain([[700.0, 700.0], [1024.0, 640.0], [1280.0, 800.0]]);
        for (size, panel) in sizes.flat_map(|size| [(size, false), (size, true)]) {
            for charts in 0..=4 {
                let screen = Rect::from_min_size(Pos2::ZERO, size.into());
                let needs = LayoutNeeds { shape: vec2(1280.0, 720.0), panel, tray: true, charts };
                let layout = Layout::new(screen, needs);
                let mut parts = vec![layout.top_bar, layout.world];
                parts.extend(panel.then_some(layout.panel));
                if !layout.is_toolbar_covered {
                    parts.extend([layout.toolbar, layout.tray.0]);
                    assert!(
                        layout.tray.0.width() >= TRAY_WIDTH.min(size[0] - 2.0 * GAP),
                        "{size:?}"
                    );
                }
                parts.extend(layout.charts);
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
