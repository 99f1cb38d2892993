//! What a site's `robots.txt` allows: RFC 9309, and the customary `Crawl-delay`.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use wakeline::http::Url;

#[derive(Default)]
pub(crate) struct Robots {
    /// Each pattern, and whether it allows.
    rules: Vec<(String, bool)>,
    pub(crate) delay: Duration,
}

impl Robots {
    /// The groups that name `agent`, or else those for everybody.
    pub(crate) fn parse(text: &str, agent: &str) -> Self {
        let groups = Self::groups(text, agent).or_else(|| Self::groups(text, "*"));
        groups.unwrap_or_default()
    }

    fn groups(text: &str, agent: &str) -> Option<Self> {
        let (mut robots, mut ours, mut in_heading) = (None, false, false);
        let lines = text.split(['\r', '\n']);
        for (key, value) in lines.filter_map(|line| line.split('#').next()?.split_once(':')) {
            let (key, value) = (key.trim().to_ascii_lowercase(), value.trim());
            match key.as_str() {
                "user-agent" => {
                    ours = (ours && in_heading) || value.eq_ignore_ascii_case(agent);
                    in_heading = true;
                }
                "allow" | "disallow" => in_heading = false,
                _ => {}
            }
            if ours {
                robots.get_or_insert_with(Self::default).add(&key, value);
            }
        }
        robots
    }

    fn add(&mut self, key: &str, value: &str) {
        match key {
            "allow" | "disallow" if !value.is_empty() => {
                self.rules.push((value.to_owned(), key == "allow"));
            }
            "crawl-delay" => {
                let delay = Duration::try_from_secs_f64(value.parse().unwrap_or(0.0));
                self.delay = self.delay.max(delay.unwrap_or_default());
            }
            _ => {}
        }
    }

    /// The longest pattern that matches decides, and `Allow` wins a tie.
    pub(crate) fn allows(&self, url: &Url) -> bool {
        let query = url.query().map(|query| format!("?{query}"));
        let target = decode(&format!("{}{}", url.path(), query.unwrap_or_default()));
        let matching = self.rules.iter().filter(|rule| matches(&rule.0, &target));
        let verdict = matching.map(|(text, allows)| (text.len(), *allows)).max();
        verdict.is_none_or(|(_, allows)| allows)
    }
}

/// `*` stands for any text, and a final `$` for the end.
fn matches(pattern: &str, target: &str) -> bool {
    let anchored = pattern.strip_suffix('$');
    let mut parts = anchored.unwrap_or(pattern).split('*').map(decode);
    let rest = parts.next().and_then(|first| target.strip_prefix(&first));
    let last = anchored.map(|_| parts.next_back());
    let rest = rest.and_then(|rest| parts.try_fold(rest, |it, part| Some(it.split_once(&part)?.1)));
    rest.is_some_and(|rest| match last {
        None => true,
        Some(None) => rest.is_empty(),
        Some(Some(last)) => rest.ends_with(&last),
    })
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
