//! What the viewer sees: a chart that redraws itself in a terminal, and plain lines in a pipe.

use anyhow::Result;
use console::{Style, Term, style, truncate_str};

use crate::load::{Moment, Sample, WORKLOADS, Workload};

const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const CHART_ROWS: usize = 2;
const LABEL_COLUMNS: usize = 10;
const EVENT_ROWS: usize = 3;
const WIDEST: usize = 100;

pub struct Screen {
    term: Term,
    history: Vec<[Sample; 3]>,
    events: Vec<String>,
    /// The rows of the last frame, which the next one replaces.
    drawn: usize,
}

impl Screen {
    pub fn new() -> Self {
        Self { term: Term::stdout(), history: Vec::new(), events: Vec::new(), drawn: 0 }
    }

    pub fn heading(&self, text: &str) -> Result<()> {
        self.verbatim(&format!("\n{}", style(text).bold()))
    }

    pub fn say(&self, text: &str) -> Result<()> {
        self.paragraph(text, &Style::new())
    }

    pub fn warn(&self, text: &str) -> Result<()> {
        self.paragraph(text, &Style::new().yellow())
    }

    pub fn approve(&self, text: &str) -> Result<()> {
        self.paragraph(text, &Style::new().green())
    }

    pub fn verbatim(&self, text: &str) -> Result<()> {
        Ok(self.term.write_line(text)?)
    }

    pub fn show(&mut self, moment: Moment) -> Result<()> {
        let Moment { second, samples, events } = moment;
        let events = events.into_iter().map(|event| format!("{second:>3}s  {event}"));
        let before = self.history.last().copied();
        self.history.push(samples);
        if self.is_live() {
            self.events.extend(events);
            return self.redraw();
        }
        let changes =
            WORKLOADS.iter().zip(samples).enumerate().filter_map(|(index, (workload, now))| {
                let changed = before.is_none_or(|before| before[index] != now);
                changed.then(|| {
                    format!("{second:>3}s  {}: {}", workload.name, describe(workload, now))
                })
            });
        events.chain(changes).try_for_each(|line| self.verbatim(&line))
    }

    fn is_live(&self) -> bool {
        self.term.is_term() && !console::is_dumb()
    }

    fn columns(&self) -> usize {
        if self.is_live() { usize::from(self.term.size().1).min(WIDEST) } else { usize::MAX }
    }

    fn paragraph(&self, text: &str, look: &Style) -> Result<()> {
        let lines = wrap(text, self.columns().saturating_sub(3));
        lines.iter().try_for_each(|line| self.verbatim(&format!("  {}", look.apply_to(line))))
    }

    fn redraw(&mut self) -> Result<()> {
        let columns = self.columns();
        let shown = self.history.len().saturating_sub(columns.saturating_sub(LABEL_COLUMNS + 1));
        let mut frame = Vec::new();
        for (index, workload) in WORKLOADS.iter().enumerate() {
            let samples: Vec<_> = self.history[shown..].iter().map(|all| all[index]).collect();
            frame.extend(panel(workload, &samples));
        }
        frame.push(String::new());
        let recent = &self.events[self.events.len().saturating_sub(EVENT_ROWS)..];
        frame.extend(recent.iter().map(|event| style(event).dim().to_string()));

        // A row that wraps, or scrolls out of sight, could not be drawn over.
        frame.truncate(usize::from(self.term.size().0).saturating_sub(1));
        let buffer = Term::buffered_stdout();
        buffer.move_cursor_up(self.drawn)?;
        buffer.clear_to_end_of_screen()?;
        for row in &frame {
            buffer.write_line(&truncate_str(row, columns.saturating_sub(1), "…"))?;
        }
        self.drawn = frame.len();
        Ok(buffer.flush()?)
    }
}

fn describe(workload: &Workload, Sample { demand, pods, marked }: Sample) -> String {
    let marked = if marked > 0 { format!(", {marked} marked busy") } else { String::new() };
    let one = workload.unit.strip_suffix('s').filter(|unit| demand == 1.0 && !unit.ends_with('/'));
    let unit = one.unwrap_or(workload.unit);
    format!("{demand} {unit}, {pods} {}{marked}", if pods == 1 { "pod" } else { "pods" })
}

/// One workload's title and its two charts, with a column for each sample.
fn panel(workload: &Workload, samples: &[Sample]) -> Vec<String> {
    let now = describe(workload, samples.last().copied().unwrap_or_default());
    let source = style(format!("({})", workload.source)).dim();
    let mut rows =
        vec![String::new(), format!("  {} {source}  {now}", style(workload.name).bold())];
    let demand = samples.iter().map(|sample| sample.demand / workload.top.0).collect();
    let pods = samples.iter().map(|sample| sample.pods as f64 / workload.top.1).collect();
    let charts: [(_, Vec<_>, _); 2] =
        [("demand", demand, Style::new().yellow()), ("pods", pods, Style::new().cyan())];
    for (label, shares, look) in charts {
        for (row, bars) in bars(&shares).iter().enumerate() {
            let label = if row + 1 == CHART_ROWS { label } else { "" };
            rows.push(format!("{label:>0$} │{1}", LABEL_COLUMNS - 2, look.apply_to(bars)));
        }
    }
    rows
}

/// A bar for each share of the full height, top row first. Only zero is drawn as nothing.
fn bars(shares: &[f64]) -> Vec<String> {
    let row = |row: usize| {
        let eighths = shares.iter().map(|share| (share * (CHART_ROWS * 8) as f64).ceil() as usize);
        eighths.map(|height| EIGHTHS[height.saturating_sub(row * 8).min(8)]).collect()
    };
    (0..CHART_ROWS).rev().map(row).collect()
}

fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < columns) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.into()),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bar_fills_its_lower_row_first_and_never_overflows() {
        assert_eq!(super::bars(&[0.0, 0.01, 0.5, 0.75, 1.0, 3.0]), ["   ▄██", " ▁████"]);
    }
}
