//! Reading `ruda-test.toml`.

use std::io::Read;
use std::path::Path;

use ruda_test_sim::Allowance;
use ruda_test_words::alternatives;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::keys::{self, Key, normal};
use crate::notices::{Level, codes};
use crate::settings::{Config, ConfigError};

/// No settings file is this long, so a longer one is something else.
const MAX_BYTES: u64 = 1 << 20;

/// What is wrong, and at which byte.
type Problem = (usize, String);

/// The settings, and the variables of the keys that the file sets.
pub(crate) fn read(path: &Path) -> Result<(Config, Vec<&'static str>), ConfigError> {
    let whole_file = |problem: String| ConfigError { place: path.display().to_string(), problem };
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| whole_file(error.to_string()))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(whole_file(format!("the file is past the limit of {} MiB", MAX_BYTES >> 20)));
    }
    let text = String::from_utf8(bytes)
        .map_err(|error| whole_file(format!("save it as UTF-8, as TOML requires ({error})")))?;
    let (mut config, seen) = parse(&text).map_err(|(at, problem)| {
        let line = 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count();
        ConfigError { place: format!("{}:{line}", path.display()), problem }
    })?;
    config.save.anchor(path.parent());
    Ok((config, seen))
}

fn parse(text: &str) -> Result<(Config, Vec<&'static str>), Problem> {
    let document = DeTable::parse(text)
        .map_err(|error| (error.span().map_or(0, |span| span.start), error.message().to_owned()))?;
    let mut config = Config::default();
    let mut seen: Vec<&str> = Vec::new();
    for (section, table) in document.get_ref() {
        let (at, section) = (section.span().start, section.get_ref());
        if let (DeValue::Array(tables), title @ (keys::ALLOW | keys::DENY)) =
            (table.get_ref(), &*normal(section))
            && tables.iter().any(|table| table.get_ref().is_table())
        {
            for table in tables {
                add_exception(&mut config, title, table)?;
            }
            continue;
        }
        let members: Vec<&Key> =
            keys::ALL.iter().filter(|key| key.section == normal(section)).collect();
        let (DeValue::Table(table), false) = (table.get_ref(), members.is_empty()) else {
            let sections = alternatives(keys::ALL.iter().map(|key| key.section));
            let problem = format!("`{section}` is not a section; choose {sections}");
            return Err((at, with_hint(section, &problem)));
        };
        for (name, value) in table {
            let (at, name) = (name.span().start, name.get_ref());
            let Some(key) = members.iter().find(|key| key.name == normal(name)) else {
                let names = alternatives(members.iter().map(|key| key.name));
                let problem = format!("[{section}] has no key `{name}`; choose {names}");
                return Err((at, with_hint(name, &problem)));
            };
            if seen.contains(&key.variable) {
                return Err((at, format!("`{}` is set twice", key.name)));
            }
            seen.push(key.variable);
            (key.set)(&mut config, &as_text(key, value, text))
                .map_err(|problem| (value.span().start, format!("{}: {problem}", key.name)))?;
        }
    }
    Ok((config, seen))
}

/// Adds one `[[allow]]` or `[[deny]]` table. It is about a finding in a kernel, or a notice in a test.
fn add_exception(
    config: &mut Config,
    title: &str,
    table: &Spanned<DeValue>,
) -> Result<(), Problem> {
    let members = || table.get_ref().as_table().into_iter().flatten();
    let is_notice =
        title == keys::DENY || members().any(|(name, _)| normal(name.get_ref()) == "notice");
    let names =
        if is_notice { ["notice", "test", "reason"] } else { ["finding", "kernel", "reason"] };
    let mut values = [None; 3];
    for (name, value) in members() {
        let (at, name) = (name.span().start, normal(name.get_ref()));
        let unknown =
            || (at, format!("[[{title}]] has no key `{name}`; choose {}", alternatives(names)));
        let slot = names.iter().position(|known| *known == name).ok_or_else(unknown)?;
        let text =
            value.get_ref().as_str().ok_or_else(|| (at, format!("{name}: give one string")))?;
        if values[slot].replace((at, text.trim())).is_some() {
            return Err((at, format!("`{name}` is set twice")));
        }
    }
    let given = |slot: usize| {
        let missing = || (table.span().start, format!("[[{title}]] needs a `{}`", names[slot]));
        values[slot].filter(|(_, text)| !text.is_empty()).ok_or_else(missing)
    };
    let (at, code) = given(0)?;
    if !is_notice {
        let finding = normal(code).parse().map_err(|error| (at, format!("finding: {error}")))?;
        config.sim.allowances.push(Allowance::new(finding, given(1)?.1, given(2)?.1));
        return Ok(());
    }
    let (codes, (_, test)) =
        (codes(&normal(code)).map_err(|error| (at, format!("notice: {error}")))?, given(1)?);
    // Only what makes a test check less needs a reason.
    let level =
        if title == keys::DENY { Level::Denied } else { given(2).map(|_| Level::Allowed)? };
    config.notices.for_one_test.extend(codes.into_iter().map(|code| (test.into(), code, level)));
    Ok(())
}

/// `problem`, with where the key belongs if it is only misplaced.
fn with_hint(name: &str, problem: &str) -> String {
    match keys::ALL.iter().find(|key| key.name == normal(name)) {
        Some(key) if key.name == keys::ALLOW => {
            format!(
                "{problem}; `allow` belongs under [sim] or [notices], or for one kernel or test is written [[allow]]"
            )
        }
        Some(key) => format!("{problem}; `{}` belongs under [{}]", key.name, key.section),
        None => problem.into(),
    }
}

/// A value as its environment variable would spell it, given the `file` that it is in.
fn as_text(key: &Key, value: &Spanned<DeValue>, file: &str) -> String {
    match value.get_ref() {
        DeValue::String(text) => text.to_string(),
        DeValue::Array(items) if keys::LISTS.contains(&key.name) => {
            items.iter().map(|item| as_text(key, item, file)).collect::<Vec<_>>().join(",")
        }
        _ => file[value.span()].into(),
    }
}
