//! Live progress on standard error: a spinner in a terminal, a line now and then in a log.

use super::words::inert;
use crate::run::News;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use std::io::Write;
use std::time::{Duration, Instant};

const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub struct Progress {
    spinner: ProgressBar,
    last_logged: Mutex<Instant>,
}

impl Default for Progress {
    fn default() -> Self {
        let style = ProgressStyle::with_template("{spinner:.cyan} {elapsed:>3.dim} {wide_msg}")
            .expect("the template is valid");
        Self {
            spinner: ProgressBar::new_spinner().with_style(style),
            last_logged: Mutex::new(Instant::now()),
        }
    }
}

impl Progress {
    pub fn show(&self, news: News) {
        match news {
            News::Notice(text) => self.print(&text),
            News::Status(text) if self.spinner.is_hidden() => {
                let mut last_logged = self.last_logged.lock();
                if last_logged.elapsed() >= LOG_INTERVAL {
                    *last_logged = Instant::now();
                    self.print(&format!("{} s: {text}", self.spinner.elapsed().as_secs()));
                }
            }
            News::Status(text) => {
                self.spinner.set_message(inert(&text));
                self.spinner.tick();
            }
        }
    }

    pub fn clear(&self) {
        self.spinner.finish_and_clear();
    }

    /// A closed terminal is no reason to lose a run.
    fn print(&self, text: &str) {
        let _ = self
            .spinner
            .suspend(|| writeln!(std::io::stderr(), "{}", inert(text)));
    }
}
