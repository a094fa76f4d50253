//! Each night's prediction, and how it compares with what the fork then published.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::forecast::Forecast;

/// From a run's start until it has chosen its tag.
const SETUP_TIME: SignedDuration = SignedDuration::from_mins(15);
/// A forecast that was last confirmed longer than this before the start is no prediction.
const MAX_FORECAST_AGE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Night {
    /// As scheduled.
    pub start: Timestamp,
    /// When the inputs of the first forecast were last read.
    pub confirmed_at: Timestamp,
    /// Each with the time from which it holds: the first from `start`, the rest for a late start.
    pub forecasts: Vec<(Timestamp, Forecast)>,
    /// `None` until it can be told.
    pub score: Option<Score>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score {
    pub outcome: NightOutcome,
    pub predicted: Option<Forecast>,
    /// What the fork published that night.
    pub published: Option<String>,
    pub workflow_run: Option<NightlyRun>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NightOutcome {
    AsPredicted,
    Wrong,
    /// The merges passed as predicted, and a later part of the workflow failed.
    BuildFailed,
    /// The predicted release did not come, and nothing tells why.
    NoRelease,
    /// pinset had no current forecast when the nightly started.
    NotPredicted,
}

impl NightOutcome {
    pub fn needs_attention(self) -> bool {
        matches!(self, Self::Wrong | Self::BuildFailed | Self::NoRelease)
    }
}

/// The night's run of the fork's workflow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NightlyRun {
    /// When its last attempt started.
    pub started: Timestamp,
    /// When its first was queued.
    #[serde(default)]
    pub created: Option<Timestamp>,
    pub url: String,
    pub ending: RunEnding,
    /// The first job that failed.
    pub failed_job: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunEnding {
    Running,
    Succeeded,
    FailedInMerges,
    FailedAfterMerges,
    Cancelled,
    /// It failed, and its jobs do not tell where.
    Stopped,
}

/// What can be seen of a night.
pub struct Seen<'a> {
    /// The fork's releases that are named like a nightly, with their times, oldest first.
    pub releases: &'a [(String, Timestamp)],
    /// `None` if there was none, or it cannot be read.
    pub run: Option<NightlyRun>,
    /// The release that an earlier night has accounted for.
    pub taken: Option<&'a str>,
    pub next_start: Timestamp,
    /// The time allowed for a release has passed.
    pub is_overdue: bool,
}

impl Night {
    /// Replaces what was forecast for `forecasts`' first time and later.
    pub fn revise(&mut self, forecasts: Vec<(Timestamp, Forecast)>) {
        if let Some((first, _)) = forecasts.first() {
            self.forecasts.retain(|(from, _)| from < first);
        }
        self.forecasts.extend(forecasts);
        self.forecasts
            .dedup_by(|later, earlier| later.1 == earlier.1);
    }

    /// `None` while the night may still bring a release.
    pub fn judge(&self, seen: Seen) -> Option<Score> {
        use NightOutcome::*;
        let (earlier, since): (Vec<_>, Vec<_>) =
            seen.releases.iter().partition(|(_, at)| *at < self.start);
        let ending = seen.run.as_ref().map(|run| run.ending);
        let score = |outcome, predicted: Option<&Forecast>, published: Option<&String>| {
            Some(Score {
                outcome,
                predicted: predicted.cloned(),
                published: published.cloned(),
                workflow_run: seen.run.clone(),
            })
        };
        let plausible = self.plausible(seen.run.as_ref());
        for (name, at) in &since {
            let is_it =
                |(from, forecast): &&(_, Forecast)| from <= at && forecast.release() == Some(name);
            if let Some((_, forecast)) = plausible.iter().find(is_it) {
                return score(AsPredicted, Some(forecast), Some(name));
            }
        }
        // A cancelled nightly is often started again.
        if matches!(ending, Some(RunEnding::Running | RunEnding::Cancelled)) && !seen.is_overdue {
            return None;
        }

        let is_current = self.start.duration_since(self.confirmed_at) <= MAX_FORECAST_AGE;
        let predicted = plausible
            .first()
            .map(|(_, forecast)| forecast)
            .filter(|forecast| is_current && forecast.is_known());
        // Only an empty set ships under a plain tag's name, which a fork's other releases may have too.
        let is_mix = |name: &str| name.contains("-mix-");
        let is_empty = predicted
            .and_then(Forecast::release)
            .is_some_and(|published| !is_mix(published));
        let is_tonights = |(name, at): &&&(String, _)| {
            *at < seen.next_start && Some(&**name) != seen.taken && (is_empty || is_mix(name))
        };
        if let Some((name, _)) = since.iter().find(is_tonights) {
            return score(
                predicted.map_or(NotPredicted, |_| Wrong),
                predicted,
                Some(name),
            );
        }
        if ending.is_none() && !seen.is_overdue {
            return None;
        }
        let Some(predicted) = predicted else {
            return score(NotPredicted, None, None);
        };

        // A fork that names its releases in its own way is judged by its run alone.
        let names_by_mix = seen.releases.iter().any(|(name, _)| is_mix(name));
        match ending {
            None | Some(RunEnding::Running) if !names_by_mix => {
                return score(NotPredicted, None, None);
            }
            Some(RunEnding::Succeeded) if !names_by_mix => {
                let mut forecasts = plausible.iter().map(|(_, forecast)| forecast);
                return match forecasts.find(|forecast| forecast.release().is_some()) {
                    Some(forecast) => score(AsPredicted, Some(forecast), None),
                    None => score(Wrong, Some(predicted), None),
                };
            }
            _ => {}
        }

        // The nightly publishes no name twice, so nothing new is due when tag and set are the same.
        let explains = |forecast: &&Forecast| match (forecast, forecast.release()) {
            (Forecast::Fails { .. }, _) => ending != Some(RunEnding::FailedAfterMerges),
            (_, Some(release)) => {
                ending != Some(RunEnding::FailedInMerges)
                    && earlier.iter().any(|(name, _)| name == release)
            }
            (_, None) => false,
        };
        // With no run to show a late start, a later forecast excuses nothing.
        let held = plausible.iter().take(ending.map_or(1, |_| usize::MAX));
        if let Some(forecast) = held.map(|(_, forecast)| forecast).find(explains) {
            return score(AsPredicted, Some(forecast), None);
        }
        let outcome = match ending {
            Some(RunEnding::FailedAfterMerges) if predicted.release().is_some() => BuildFailed,
            Some(RunEnding::Running | RunEnding::Cancelled | RunEnding::Stopped) | None => {
                NoRelease
            }
            Some(_) => Wrong,
        };
        score(outcome, Some(predicted), None)
    }

    /// The forecasts that held when the run may have chosen its tag.
    fn plausible(&self, run: Option<&NightlyRun>) -> &[(Timestamp, Forecast)] {
        let Some(run) = run else {
            return &self.forecasts;
        };
        let held_by = |time| self.forecasts.partition_point(|(from, _)| *from <= time);
        // A later attempt may keep the first one's tag, or choose again.
        let first = held_by(run.created.unwrap_or(run.started)).saturating_sub(1);
        let last = match run.ending {
            RunEnding::Cancelled => self.forecasts.len(),
            _ => held_by(run.started + SETUP_TIME).max(1),
        };
        self.forecasts.get(first..last).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::NightOutcome::*;
    use super::RunEnding::*;
    use super::*;

    fn at(minutes: i64) -> Timestamp {
        Timestamp::UNIX_EPOCH
            + SignedDuration::from_hours(24 * 9)
            + SignedDuration::from_mins(minutes)
    }

    fn builds(tag: &str) -> Forecast {
        Forecast::Builds {
            tag: tag.parse().unwrap(),
            release: format!("{tag}-mix-1234567"),
        }
    }

    fn night(forecasts: &[(i64, Forecast)]) -> Night {
        Night {
            start: at(0),
            confirmed_at: at(-5),
            forecasts: forecasts
                .iter()
                .map(|(from, forecast)| (at(*from), forecast.clone()))
                .collect(),
            score: None,
        }
    }

    fn judge(
        night: &Night,
        releases: &[(&str, i64)],
        run: Option<(i64, RunEnding)>,
        is_overdue: bool,
    ) -> Option<NightOutcome> {
        let release = |(tag, minutes): &(&str, i64)| (format!("{tag}-mix-1234567"), at(*minutes));
        let releases = [("a1", -9000)].iter().chain(releases);
        let seen = Seen {
            releases: &releases.map(release).collect::<Vec<_>>(),
            run: run.map(|(started, ending)| NightlyRun {
                started: at(started),
                created: None,
                url: String::new(),
                ending,
                failed_job: None,
            }),
            taken: Some("b0-mix-1234567"),
            next_start: at(24 * 60),
            is_overdue,
        };
        night.judge(seen).map(|score| score.outcome)
    }

    #[test]
    fn a_release_is_compared_with_the_forecast_for_the_real_start() {
        let night = &night(&[(0, builds("b2")), (60, builds("b3"))]);
        let judge = |releases: &[_], run| judge(night, releases, run, false);
        assert_eq!(judge(&[("b2", 90)], None), Some(AsPredicted));
        assert_eq!(judge(&[("b1", 90)], None), Some(Wrong));
        assert_eq!(judge(&[("b1", 10), ("b2", 90)], None), Some(AsPredicted));
        assert_eq!(judge(&[("b1", 10)], Some((1, Running))), None);
        assert_eq!(judge(&[("b0", 10)], None), None);

        assert_eq!(judge(&[("b3", 90)], None), Some(AsPredicted));
        assert_eq!(judge(&[("b3", 30)], None), Some(Wrong));
        assert_eq!(
            judge(&[("b3", 90)], Some((70, Succeeded))),
            Some(AsPredicted)
        );
        assert_eq!(judge(&[("b3", 90)], Some((1, Succeeded))), Some(Wrong));
        assert_eq!(judge(&[("b2", 90)], Some((70, Succeeded))), Some(Wrong));
    }

    #[test]
    fn a_night_without_a_release_is_judged_by_where_its_run_ended() {
        let building = night(&[(0, builds("b2"))]);
        let failing = night(&[(0, Forecast::Fails { tag: None })]);
        for (ending, if_building, if_published_before, if_failing) in [
            (None, NoRelease, AsPredicted, AsPredicted),
            (Some(Running), NoRelease, AsPredicted, AsPredicted),
            (Some(Stopped), NoRelease, AsPredicted, AsPredicted),
            (Some(Succeeded), Wrong, AsPredicted, AsPredicted),
            (Some(FailedInMerges), Wrong, Wrong, AsPredicted),
            (Some(FailedAfterMerges), BuildFailed, AsPredicted, Wrong),
        ] {
            let run = ending.map(|ending| (1, ending));
            let judged = [
                judge(&building, &[], run, true),
                judge(&building, &[("b2", -600)], run, true),
                judge(&failing, &[], run, true),
            ];
            let expected = [if_building, if_published_before, if_failing].map(Some);
            assert_eq!(judged, expected, "{ending:?}");
        }
        assert_eq!(judge(&building, &[], None, false), None);
        assert_eq!(judge(&failing, &[("b2", 90)], None, false), Some(Wrong));
    }

    #[test]
    fn a_cancelled_run_may_be_started_again() {
        let night = &night(&[(0, builds("b2")), (300, builds("b3"))]);
        let run = Some((1, Cancelled));
        assert_eq!(judge(night, &[], run, false), None);
        assert_eq!(judge(night, &[("b3", 400)], run, false), Some(AsPredicted));
        assert_eq!(judge(night, &[], run, true), Some(NoRelease));
    }

    #[test]
    fn an_old_or_untried_forecast_is_no_prediction() {
        let old = Night {
            confirmed_at: at(-300),
            ..night(&[(0, builds("b2"))])
        };
        let tag = "b3".parse().unwrap();
        for night in [old, night(&[(0, Forecast::Untried { tag })])] {
            assert_eq!(judge(&night, &[("b3", 90)], None, true), Some(NotPredicted));
            assert_eq!(judge(&night, &[], None, true), Some(NotPredicted));
        }
    }
}
