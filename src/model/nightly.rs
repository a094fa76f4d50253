//! When the fork's nightly starts, and which workflow it is.

use std::fmt;

use croner::parser::{CronParser, Seconds, Year};
use jiff::{Timestamp, tz};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::quoted;

/// Five fields of POSIX cron, as GitHub Actions takes them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Cron(String);

/// A name from the IANA database, such as `Europe/Berlin`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct TimeZone(String);

/// One entry of a workflow's `on.schedule`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timer {
    pub cron: Cron,
    /// `None` is UTC.
    pub timezone: Option<TimeZone>,
}

/// Empty if it is not known.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule(pub Vec<Timer>);

/// The workflow that builds the nightly.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workflow {
    /// Its name in `.github/workflows`.
    pub file: String,
    pub schedule: Schedule,
    pub makes_releases: bool,
    /// `None` if no job names the pin file.
    pub merging: Option<MergingJob>,
}

/// The job of a workflow in which the pins are merged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MergingJob {
    pub name: String,
    /// The name of its last step that names the pin file or a script beside it.
    pub last_step: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nightly {
    pub schedule: Schedule,
    /// The file that gave the schedule, or else why there is none.
    pub origin: String,
    pub workflow: Option<Workflow>,
    /// GitHub's word for why it will not start the workflow, such as `disabled_manually`.
    #[serde(default)]
    pub disabled: Option<String>,
}

impl Cron {
    /// Whether `text` is well formed, yet names a day that never comes, as `0 0 31 2 *` does.
    pub fn never_fires(text: &str) -> bool {
        Self(text.trim().into()).parse().is_ok() && Self::try_from(text.to_owned()).is_err()
    }

    fn parse(&self) -> Result<croner::Cron, croner::errors::CronError> {
        let parser = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            // GitHub takes `20/15` for `20-59/15`.
            .sloppy_ranges(true);
        parser.build().parse(&self.0)
    }
}

impl TryFrom<String> for Cron {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let cron = Self(text.trim().into());
        let start = Timestamp::UNIX_EPOCH.to_zoned_datetime(tz::TimeZone::UTC);
        match cron
            .parse()
            .and_then(|parsed| parsed.find_next_occurrence(&start, false))
        {
            Ok(_) => Ok(cron),
            Err(_) => Err(format!(
                "{} names no time; write five fields of cron, like \"13 20 * * *\"",
                quoted(&text)
            )),
        }
    }
}

impl TryFrom<String> for TimeZone {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match tz::TimeZone::get(&name) {
            // The database has two names that stand for no zone.
            Ok(zone) if !zone.is_unknown() && zone.iana_name() != Some("Factory") => Ok(Self(name)),
            _ => Err(format!(
                "there is no time zone {}; write one like \"Europe/Berlin\"",
                quoted(&name)
            )),
        }
    }
}

impl Timer {
    fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let zone = match &self.timezone {
            Some(TimeZone(name)) => tz::TimeZone::get(name).ok()?,
            None => tz::TimeZone::UTC,
        };
        // A fraction of a second would be carried into the result.
        let time = Timestamp::from_second(time.as_second())
            .ok()?
            .to_zoned_datetime(zone);
        let next = self.cron.parse().ok()?.find_next_occurrence(&time, false);
        Some(next.ok()?.timestamp())
    }
}

impl fmt::Display for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zone = self.timezone.as_ref().map_or("UTC", |zone| &zone.0);
        write!(f, "{} {zone}", self.cron.0)
    }
}

impl Schedule {
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let starts = self.0.iter().filter_map(|timer| timer.next_after(time));
        starts.min()
    }
}

impl Nightly {
    pub fn next_start(&self, now: Timestamp) -> Option<Timestamp> {
        let next = self.schedule.next_after(now);
        next.filter(|_| self.disabled.is_none())
    }
}

impl MergingJob {
    /// Whether GitHub lists the last step under `shown`, which has every expression filled in.
    pub fn is_last_step(&self, shown: &str) -> bool {
        let Some(name) = &self.last_step else {
            return false;
        };
        match (name.split_once("${{"), name.rsplit_once("}}")) {
            (Some((start, _)), Some((_, end))) => shown.starts_with(start) && shown.ends_with(end),
            _ => shown == name,
        }
    }

    /// Whether GitHub lists this job under `shown`, which has a matrix's values or a called
    /// workflow's job after the name, and every expression filled in.
    pub fn is_shown_as(&self, shown: &str) -> bool {
        match self.name.split_once("${{") {
            Some((start, _)) => !start.is_empty() && shown.starts_with(start),
            None => shown.strip_prefix(&self.name).is_some_and(|rest| {
                rest.is_empty() || rest.starts_with(" (") || rest.starts_with(" / ")
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(timers: &[(&str, Option<&str>)], after: &str) -> String {
        let timers = timers.iter().map(|(cron, zone)| Timer {
            cron: cron.to_string().try_into().unwrap(),
            timezone: zone.map(|zone| zone.to_string().try_into().unwrap()),
        });
        let next = Schedule(timers.collect()).next_after(after.parse().unwrap());
        next.unwrap().strftime("%F %T%.f").to_string()
    }

    #[test]
    fn the_next_start_is_the_one_that_github_would_choose() {
        let daily = [("13 20 * * *", None)];
        assert_eq!(
            next(&daily, "2026-08-11T09:00:00.5Z"),
            "2026-08-11 20:13:00"
        );
        assert_eq!(next(&daily, "2026-08-11T20:13:00Z"), "2026-08-12 20:13:00");
        let saturday = "2026-08-15T09:00:00Z";
        assert_eq!(
            next(&[("0 3 * * 1-5", None)], saturday),
            "2026-08-17 03:00:00"
        );
        assert_eq!(
            next(&[("0 3 * * 0", None)], saturday),
            "2026-08-16 03:00:00"
        );
        assert_eq!(
            next(&[("20/15 9 * * *", None)], saturday),
            "2026-08-15 09:20:00"
        );
        let twice = [("0 22 * * *", None), ("0 10 * * *", None)];
        assert_eq!(next(&twice, saturday), "2026-08-15 10:00:00");

        // Summer time skips 02:30 on 8 March, and the run moves to 03:00.
        let new_york = [("30 2 * * *", Some("America/New_York"))];
        assert_eq!(
            next(&new_york, "2026-03-07T00:00:00Z"),
            "2026-03-07 07:30:00"
        );
        assert_eq!(
            next(&new_york, "2026-03-08T00:00:00Z"),
            "2026-03-08 07:00:00"
        );
        assert_eq!(
            next(&new_york, "2026-03-09T00:00:00Z"),
            "2026-03-09 06:30:00"
        );
    }

    #[test]
    fn what_names_no_time_is_refused() {
        for text in [
            "",
            "nightly",
            "0 3 * *",
            "0 0 3 * * *",
            "61 3 * * *",
            "0 0 31 2 *",
        ] {
            assert!(Cron::try_from(text.to_owned()).is_err(), "{text}");
        }
        for name in ["Mars/Olympus", "Etc/Unknown", "Factory"] {
            assert!(TimeZone::try_from(name.to_owned()).is_err(), "{name}");
        }
    }
}
