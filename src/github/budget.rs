//! One caller's standing with GitHub's rate limits.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::request::ApiResponse;

/// Writes that may follow each other at once, so that a check and its comment are not held up.
/// With one a second after them, a minute stays under GitHub's 80.
const WRITE_BURST: u32 = 10;
/// GitHub allows 900 points a minute. A read costs one, even if nothing has changed.
const POINTS_A_MINUTE: usize = 850;
const POINTS_OF_A_WRITE: usize = 5;
/// What GitHub asks for when it refuses without naming a time.
const FIRST_BLIND_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct Budget(Mutex<Standing>);

#[derive(Default)]
struct Standing {
    paused_until: Option<Instant>,
    refusals_in_a_row: u32,
    /// When the writes so far would have ended, had each waited its turn.
    writes_clear_at: Option<Instant>,
    /// When each of the latest points is spent, oldest first.
    points: VecDeque<Instant>,
}

impl Budget {
    fn standing(&self) -> MutexGuard<'_, Standing> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How much longer GitHub wants to hear nothing.
    pub fn pause(&self, now: Instant) -> Duration {
        let until = self.standing().paused_until;
        until.unwrap_or(now).saturating_duration_since(now)
    }

    /// Books a write, and says how long it must wait.
    pub fn book_write(&self, interval: Duration, now: Instant) -> Duration {
        let mut standing = self.standing();
        let clear_at = standing.writes_clear_at.unwrap_or(now).max(now) + interval;
        standing.writes_clear_at = Some(clear_at);
        (clear_at - now).saturating_sub(interval * WRITE_BURST)
    }

    /// Books a request's points, and says how long it must wait.
    pub fn book_points(&self, is_read: bool, minute: Duration, now: Instant) -> Duration {
        let points = &mut self.standing().points;
        let mut start = now;
        for _ in 0..if is_read { 1 } else { POINTS_OF_A_WRITE } {
            if points.len() == POINTS_A_MINUTE {
                start = points
                    .pop_front()
                    .map_or(start, |spent| start.max(spent + minute));
            }
            points.push_back(start);
        }
        start - now
    }

    pub fn record(&self, answer: &ApiResponse, now: Instant, unix_now: i64) {
        let number = |name| answer.header(name)?.trim().parse::<i64>().ok();
        let seconds = |count: i64| Duration::from_secs(count.max(1).unsigned_abs());
        let until_reset = number("x-ratelimit-reset")
            .filter(|_| number("x-ratelimit-remaining") == Some(0))
            .map(|reset| seconds(reset.saturating_sub(unix_now)));
        let mut standing = self.standing();
        let pause = if answer.is_rate_limited() {
            let blind = FIRST_BLIND_PAUSE * (1 << standing.refusals_in_a_row.min(6));
            // Requests that were in flight together are one refusal.
            if standing.paused_until.is_none_or(|until| until <= now) {
                standing.refusals_in_a_row += 1;
            }
            let named = number("retry-after").map(seconds);
            Some(named.or(until_reset).unwrap_or(blind))
        } else {
            standing.refusals_in_a_row = 0;
            until_reset
        };
        let until = pause.map(|pause| now + pause.min(LONGEST_PAUSE));
        standing.paused_until = standing.paused_until.max(until);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn answer(status: u16, headers: &[(&'static str, &str)], body: &'static str) -> ApiResponse {
        let header = |(name, value): &(&str, &str)| (name.parse().unwrap(), value.parse().unwrap());
        ApiResponse {
            status: status.try_into().unwrap(),
            headers: headers.iter().map(header).collect(),
            body: body.into(),
        }
    }

    #[test]
    fn a_burst_goes_at_once_and_later_writes_are_spaced() {
        let (budget, now) = (Budget::default(), Instant::now());
        let waits: Vec<_> = (0..12)
            .map(|_| budget.book_write(SECOND, now).as_secs())
            .collect();
        assert_eq!(waits, [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2]);
        assert_eq!(budget.book_write(SECOND, now + 3 * SECOND), Duration::ZERO);
    }

    #[test]
    fn reads_count_towards_the_points_of_a_minute() {
        let (budget, now, minute) = (Budget::default(), Instant::now(), 60 * SECOND);
        assert_eq!(budget.book_points(false, minute, now), Duration::ZERO);
        for _ in 0..POINTS_A_MINUTE - POINTS_OF_A_WRITE {
            assert_eq!(budget.book_points(true, minute, now), Duration::ZERO);
        }
        assert_eq!(budget.book_points(true, minute, now + SECOND), 59 * SECOND);
        assert_eq!(
            budget.book_points(true, minute, now + minute),
            Duration::ZERO
        );
    }

    #[test]
    fn the_pause_is_the_one_that_github_names() {
        let spent = [
            ("x-ratelimit-remaining", "0"),
            ("x-ratelimit-reset", "1090"),
        ];
        let left = [
            ("x-ratelimit-remaining", "7"),
            ("x-ratelimit-reset", "1090"),
        ];
        let limit = r#"{"message": "API rate limit exceeded"}"#;
        for (answer, seconds) in [
            (
                answer(429, &[("retry-after", "7"), spent[0], spent[1]], ""),
                7,
            ),
            (answer(403, &spent, limit), 90),
            (answer(200, &spent, ""), 90),
            (answer(403, &left, limit), 60),
            (answer(403, &left, r#"{"message": "Forbidden"}"#), 0),
            (
                answer(429, &[("retry-after", "9223372036854775807")], ""),
                3600,
            ),
        ] {
            let (budget, now) = (Budget::default(), Instant::now());
            budget.record(&answer, now, 1000);
            assert_eq!(budget.pause(now).as_secs(), seconds);
        }
    }

    #[test]
    fn an_unnamed_pause_grows_until_a_request_succeeds() {
        let (budget, mut now) = (Budget::default(), Instant::now());
        for (status, seconds) in [(429, 60), (429, 120), (429, 240), (200, 0), (429, 60)] {
            budget.record(&answer(status, &[], ""), now, 0);
            assert_eq!(budget.pause(now).as_secs(), seconds);
            now += budget.pause(now);
        }
    }
}
