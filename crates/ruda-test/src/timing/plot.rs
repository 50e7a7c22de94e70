//! A crossover as an SVG image.

use plotters::prelude::*;

use super::{CrossoverSearch, Interval, Scale, Verdict};

const FONT: &str = "sans-serif";

/// The range of some values above zero, with room at each end.
fn padded(values: impl Iterator<Item = f64> + Clone) -> std::ops::Range<f64> {
    values.clone().reduce(f64::min).unwrap_or(1.0) / 1.25
        ..values.reduce(f64::max).unwrap_or(1.0) * 1.25
}

/// An SVG image of A's time over B's at each scale, with the intervals and the boundary.
pub fn plot_crossover<S: Scale>(search: &CrossoverSearch<S>) -> String {
    let mut svg = String::new();
    draw(search, &mut svg).expect("drawing into a string cannot fail");
    svg
}

fn draw<S: Scale>(
    search: &CrossoverSearch<S>,
    svg: &mut String,
) -> Result<(), Box<dyn std::error::Error>> {
    let points: Vec<(f64, Interval, &Verdict)> = search
        .points
        .iter()
        .filter_map(|(scale, _, comparison)| {
            Some((scale.size(), comparison.ratio?, &comparison.verdict))
        })
        .collect();
    let across = padded(points.iter().map(|point| point.0));
    let up = padded(points.iter().flat_map(|point| [point.1.low, point.1.high]).chain([1.0]));
    let ratio = search.points.first().map_or(String::new(), |(_, _, first)| {
        format!("{} / {} ({})", first.names[0], first.names[1], first.clock)
    });

    let page = SVGBackend::with_string(svg, (760, 440)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption(search.conclusion(), (FONT, 18))
        .margin(14)
        .x_label_area_size(42)
        .y_label_area_size(62)
        .build_cartesian_2d(
            across.clone().log_scale().base(2.0),
            up.clone().log_scale().base(2.0),
        )?;
    let label = |value: &f64| value.to_string();
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .x_desc("scale")
        .y_desc(ratio)
        .x_label_formatter(&label)
        .y_label_formatter(&label)
        .label_style((FONT, 14))
        .draw()?;

    let band = search.boundary.iter().map(|(low, high)| {
        Rectangle::new([(low.size(), up.start), (high.size(), up.end)], BLACK.mix(0.12).filled())
    });
    chart.draw_series(band)?;
    chart.draw_series(LineSeries::new([(across.start, 1.0), (across.end, 1.0)], BLACK))?;
    chart.draw_series(LineSeries::new(
        points.iter().map(|point| (point.0, point.1.value)),
        BLACK.mix(0.35),
    ))?;
    chart.draw_series(points.iter().map(|&(scale, ratio, verdict)| {
        let color = match verdict {
            Verdict::Faster => RGBColor(0, 114, 178),
            Verdict::Slower => RGBColor(213, 94, 0),
            _ => RGBColor(110, 110, 110),
        };
        ErrorBar::new_vertical(scale, ratio.low, ratio.value, ratio.high, color.filled(), 7)
    }))?;
    Ok(page.present()?)
}
