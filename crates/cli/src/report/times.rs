//! Timings, comparisons and crossovers, and their part of the page.

use std::collections::BTreeMap;
use std::path::Path;

use maud::{Markup, PreEscaped, html};
use ruda_test_experiment::timing::{Clock, Estimate, Seconds, method, title};
use ruda_test_records::{Event, Interval, Process, Test, plot};

use crate::Trouble;

/// The latest points of a history that are plotted.
const PLOTTED_POINTS: usize = 200;
/// The timings that one plot sets side by side.
const TIMINGS_A_PLOT: usize = 12;

/// One timing over time, by microseconds since 1970, each with a label.
type Series = BTreeMap<u64, (String, Interval)>;

#[derive(Default)]
pub struct Times {
    /// By device and method, then by title.
    series: BTreeMap<String, BTreeMap<String, Series>>,
    /// The same, from history files.
    histories: BTreeMap<String, Series>,
    /// The comparisons and crossovers of each test's latest run on each device.
    others: BTreeMap<(Test, String), (Process, Vec<Event>)>,
}

fn date(microseconds: u64) -> String {
    let time = jiff::Timestamp::from_microsecond(microseconds.try_into().unwrap_or(0));
    time.unwrap_or_default().strftime("%Y-%m-%d").to_string()
}

fn seconds(value: f64) -> String {
    Seconds(value).to_string()
}

/// Points that share a time keep their order.
fn insert(series: &mut Series, time: u64, point: (String, Interval)) {
    let free = (time..u64::MAX).find(|time| !series.contains_key(time));
    series.insert(free.unwrap_or(time), point);
}

/// The plots escape their own text.
fn figure(svg: String) -> Markup {
    html! { figure { (PreEscaped(svg)) } }
}

fn history(title: &str, series: &Series) -> Markup {
    let points: Vec<_> =
        series.values().skip(series.len().saturating_sub(PLOTTED_POINTS)).cloned().collect();
    html! { h3 { (title) } (figure(plot::times(&points, true, &seconds))) }
}

impl Times {
    pub fn add(&mut self, test: Test, device: String, process: Process, event: Event) {
        if let Event::Timing(timing) = event {
            let titles =
                self.series.entry(format!("{device}, with {}", timing.method)).or_default();
            return insert(
                titles.entry(timing.title).or_default(),
                process.started,
                (date(process.started), timing.seconds),
            );
        }
        let (latest, events) = self.others.entry((test, device)).or_insert((process, Vec::new()));
        if process > *latest {
            (*latest, *events) = (process, Vec::new());
        }
        events.extend((process == *latest).then_some(event));
    }

    pub fn add_history(&mut self, path: &Path) -> Result<(), Trouble> {
        let records = ruda_test_records::history::read(path)?;
        if records.is_empty() {
            return Err(format!("{} holds no timing", path.display()).into());
        }
        for record in records {
            let Some(Estimate { mean, .. }) = Estimate::of(&record.samples, 0.95) else { continue };
            let clock = if record.device_clock { Clock::Device } else { Clock::Wall };
            let title = format!(
                "{}, baseline `{}`, on {}, with {}",
                title(&record.name, &record.parameters),
                record.baseline,
                record.device,
                method(clock, record.cold_cache)
            );
            let time = record.unix_time.saturating_mul(1_000_000);
            let label =
                record.commit.as_ref().map_or_else(|| date(time), |commit| format!("{commit:.7}"));
            insert(
                self.histories.entry(title).or_default(),
                time,
                (label, Interval { value: mean.value, low: mean.low, high: mean.high }),
            );
        }
        Ok(())
    }

    fn timings(&self) -> Markup {
        html! {
            @for (setting, titles) in &self.series {
                h3 { (setting) }
                @let latest: Vec<_> = (1..).zip(titles).filter_map(|(number, (title, series))| Some((number, title, series.values().next_back()?.1))).collect();
                table {
                    tr { th {} th { "name" } th { "mean" } th { "interval" } }
                    @for (number, title, time) in &latest {
                        tr { td { (number) } td { (title) } td { (seconds(time.value)) } td { (seconds(time.low)) " to " (seconds(time.high)) } }
                    }
                }
                @for part in latest.chunks(TIMINGS_A_PLOT) {
                    @let points: Vec<_> = part.iter().map(|(number, _, time): &(usize, _, Interval)| (number.to_string(), *time)).collect();
                    (figure(plot::times(&points, false, &seconds)))
                }
            }
        }
    }

    pub fn sections(&self) -> Markup {
        let repeated = self.series.iter().flat_map(|(setting, titles)| {
            titles.iter().map(move |(title, series)| (format!("{title}, on {setting}"), series))
        });
        let histories: Vec<_> = repeated
            .filter(|(_, series)| series.len() > 1)
            .chain(self.histories.iter().map(|(title, series)| (title.clone(), series)))
            .collect();
        html! {
            @if !self.series.is_empty() { h2 { "Timings" } (self.timings()) }
            @if !self.others.is_empty() { h2 { "Comparisons and crossovers" } }
            @for ((test, device), (_, events)) in &self.others {
                h3 { (test) " on " (device) }
                @for event in events {
                    @if let Event::Comparison(comparison) = event { p { (comparison.text) } }
                    @if let Event::Crossover(crossover) = event { (figure(plot::crossover(crossover))) }
                }
            }
            @if !histories.is_empty() { h2 { "History" } }
            @for (title, series) in &histories { (history(title, series)) }
        }
    }
}
