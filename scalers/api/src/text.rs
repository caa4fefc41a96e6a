//! Making outside text safe to show, and guessing at misspelt names.

/// Cuts `text` to `limit` characters on one line, with nothing that a terminal would obey.
pub fn printable(text: &str, limit: usize) -> String {
    let mut shown = text.trim().chars().map(|c| match c {
        c if c.is_whitespace() => ' ',
        c if c.is_control() || reorders_text(c) => char::REPLACEMENT_CHARACTER,
        c => c,
    });
    let mut line: String = shown.by_ref().take(limit).collect();
    if shown.next().is_some() {
        line.push('…');
    }
    line
}

fn reorders_text(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether `name` can name a namespace, a Service or a container.
pub fn is_dns_label(name: &str) -> bool {
    (1..=63).contains(&name.len())
        && name.trim_matches('-') == name
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// The known name that `written` most likely stands for, if any is close.
pub fn closest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 253;
    if written.len() > LONGEST {
        return None;
    }
    let written = written.to_lowercase();
    let allowed = (written.len() / 4).clamp(1, 2);
    known
        .into_iter()
        .filter(|name| name.len().abs_diff(written.len()) <= allowed * char::MAX_LEN_UTF8)
        .map(|name| (strsim::osa_distance(&written, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printable_text_is_one_short_inert_line() {
        for (text, want) in [
            ("plain", "plain"),
            (" a\nb\tc ", "a b c"),
            ("\u{1b}[2Jx", "\u{fffd}[2Jx"),
            ("a\u{202e}b", "a\u{fffd}b"),
            ("ééééééééé", "éééééééé…"),
        ] {
            assert_eq!(printable(text, 8), want);
        }
    }

    #[test]
    fn only_near_misses_get_a_suggestion() {
        let known = ["url", "browserName", "threshold"];
        for (written, want) in [
            ("browsername", Some("browserName")),
            ("treshold", Some("threshold")),
            ("ulr", Some("url")),
            ("metricName", None),
        ] {
            assert_eq!(closest(written, known), want, "{written}");
        }
    }
}
