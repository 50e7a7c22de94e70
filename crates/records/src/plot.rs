//! Times as SVG images. Each axis of times is logarithmic.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::{Crossover, Interval, Verdict};

const FONT: &str = "sans-serif";
const WIDTH: u32 = 760;
const BLUE: RGBColor = RGBColor(0, 114, 178);
const ORANGE: RGBColor = RGBColor(213, 94, 0);
const GREY: RGBColor = RGBColor(110, 110, 110);
/// No time, ratio or scale lies outside this, so a damaged record cannot make an axis endless.
const PLOTTED: (f64, f64) = (1e-15, 1e15);

type Drawn = Result<(), Box<dyn std::error::Error>>;

/// An axis in powers of a base.
struct Axis {
    base: f64,
    powers: Range<f64>,
}

impl Axis {
    /// It holds these values, with room at each end.
    fn around(base: f64, values: impl Iterator<Item = f64>) -> Self {
        let values: Vec<f64> = values
            .filter(|&value| value > 0.0)
            .map(|value| value.clamp(PLOTTED.0, PLOTTED.1))
            .collect();
        let end = |pick: fn(f64, f64) -> f64| values.iter().copied().reduce(pick).unwrap_or(1.0);
        Self { base, powers: (end(f64::min) / 1.25).log(base)..(end(f64::max) * 1.25).log(base) }
    }

    /// The interval of a noisy mean can reach below zero, so a value is held within the axis.
    fn at(&self, value: f64) -> f64 {
        value.max(PLOTTED.0).log(self.base).clamp(self.powers.start, self.powers.end)
    }

    fn label(&self, power: f64) -> String {
        let value = self.base.powf(power);
        let decimals = (2 - value.log10().floor() as i32).max(0) as usize;
        let text = format!("{value:.decimals$}");
        if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
    }
}

fn ends(interval: Interval) -> [f64; 3] {
    [interval.low, interval.value, interval.high]
}

fn image(height: u32, draw: impl FnOnce(&DrawingArea<SVGBackend, Shift>) -> Drawn) -> String {
    let mut svg = String::new();
    let page = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    let drawn = page.fill(&WHITE).map_err(Into::into).and_then(|()| draw(&page));
    drawn.and_then(|()| Ok(page.present()?)).expect("drawing into a string cannot fail");
    drop(page);
    svg
}

/// A's time over B's at each scale, with the intervals and the boundary.
pub fn crossover(search: &Crossover) -> String {
    let across = Axis::around(2.0, search.points.iter().map(|point| point.0));
    let up =
        Axis::around(2.0, search.points.iter().flat_map(|point| ends(point.1.ratio)).chain([1.0]));
    let (width, height) = (across.powers.clone(), up.powers.clone());
    // About 100 characters fit across at full size.
    let title_size = (1800 / search.conclusion.chars().count().max(100)).max(8) as u32;
    image(440, |page| {
        let mut chart = ChartBuilder::on(page)
            .caption(&search.conclusion, (FONT, title_size))
            .margin(14)
            .x_label_area_size(42)
            .y_label_area_size(62)
            .build_cartesian_2d(width.clone(), height.clone())?;

        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .x_desc("scale")
            .y_desc(&search.ratio)
            .x_label_formatter(&|&power| across.label(power))
            .y_label_formatter(&|&power| up.label(power))
            .label_style((FONT, 14))
            .draw()?;
        let band = |&(low, high)| {
            Rectangle::new(
                [(across.at(low), height.start), (across.at(high), height.end)],
                BLACK.mix(0.12).filled(),
            )
        };
        chart.draw_series(search.boundary.iter().map(band))?;
        chart.draw_series(LineSeries::new([(width.start, 0.0), (width.end, 0.0)], BLACK))?;
        let points = search.points.iter().map(|(scale, point)| {
            (across.at(*scale), ends(point.ratio).map(|ratio| up.at(ratio)), point.verdict)
        });
        chart.draw_series(LineSeries::new(
            points.clone().map(|point| (point.0, point.1[1])),
            BLACK.mix(0.35),
        ))?;
        chart.draw_series(points.map(|(scale, [low, value, high], verdict)| {
            let color = match verdict {
                Verdict::Faster => BLUE,
                Verdict::Slower => ORANGE,
                Verdict::Same | Verdict::Inconclusive => GREY,
            };
            ErrorBar::new_vertical(scale, low, value, high, color.filled(), 7)
        }))?;
        Ok(())
    })
}

/// Times in seconds from left to right, each with its interval and a label under it. `joined`
/// draws a line through them, for those of one thing over time.
pub fn times(points: &[(String, Interval)], joined: bool, label: &dyn Fn(f64) -> String) -> String {
    let up = Axis::around(10.0, points.iter().flat_map(|point| ends(point.1)));
    image(260, |page| {
        let mut chart = ChartBuilder::on(page)
            .margin(14)
            .x_label_area_size(26)
            .y_label_area_size(72)
            .build_cartesian_2d(-1..points.len() as i32, up.powers.clone())?;
        let name = |&at: &i32| {
            usize::try_from(at)
                .ok()
                .and_then(|at| points.get(at))
                .map_or(String::new(), |point| point.0.clone())
        };
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(1)
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.1))
            .x_labels(if joined { 8 } else { points.len() + 2 })
            .y_labels(7)
            .x_label_formatter(&name)
            .y_label_formatter(&|&power| label(up.base.powf(power)))
            .label_style((FONT, 14))
            .draw()?;
        let points =
            (0..).zip(points.iter().map(|point| ends(point.1).map(|seconds| up.at(seconds))));
        if joined {
            chart.draw_series(LineSeries::new(
                points.clone().map(|(at, point)| (at, point[1])),
                BLACK.mix(0.35),
            ))?;
        }
        chart.draw_series(points.map(|(at, [low, value, high])| {
            ErrorBar::new_vertical(at, low, value, high, BLUE.filled(), 7)
        }))?;
        Ok(())
    })
}
