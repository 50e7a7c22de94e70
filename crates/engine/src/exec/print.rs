//! Printing: C's `printf`, for the conversions that numbers use.

use std::io::Write;

use super::machine::Machine;
use crate::event::Observer;
use crate::program::{Number, Scalar, Val};

impl<O: Observer> Machine<'_, O> {
    /// Prints a line for each active unit, until the launch passes its limit.
    pub(super) fn print(&mut self, format: &str, args: &[(Scalar, Val)]) {
        let (limit, mut text) = (self.job.options.limits.printed, String::new());
        for unit in self.active.iter() {
            if self.printed > limit {
                break;
            }
            let line = printf(
                format,
                args.iter().map(|&(ty, arg)| ty.decode(self.registers.get(arg, unit))),
            );
            self.printed += line.len().max(1) as u64;
            if self.printed <= limit {
                text += &line;
            }
        }
        if !text.is_empty() {
            // Straight to stdout, as a GPU's driver writes it. A closed stdout fails no launch.
            let _ = std::io::stdout().write_all(text.as_bytes());
        }
    }
}

/// `format` with each conversion replaced by the next argument. One that cannot be is left as it is.
#[inline]
fn printf(format: &str, mut args: impl Iterator<Item = Number>) -> String {
    let (mut text, mut rest) = (String::new(), format);
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        let end = after
            .find(|letter: char| !(letter.is_ascii_digit() || "-+ #.hlzv".contains(letter)))
            .unwrap_or(after.len());
        let (options, mut tail) = (&after[..end], after[end..].chars());
        match tail.next() {
            Some('%') => text.push('%'),
            letter => {
                text += &letter
                    .and_then(|letter| convert(options, letter, args.next()?))
                    .unwrap_or_else(|| format!("%{}", &after[..after.len() - tail.as_str().len()]))
            }
        }
        rest = tail.as_str();
    }
    text + rest
}

#[inline]
fn convert(options: &str, letter: char, number: Number) -> Option<String> {
    let options = options.trim_end_matches(['h', 'l', 'z']);
    let (width, precision) = options
        .split_once('.')
        .map_or((options, None), |(width, precision)| (width, Some(precision)));
    let (flags, width) =
        width.split_at(width.find(|letter| !"-+ #0".contains(letter)).unwrap_or(width.len()));
    let size = |digits: &str| usize::from(digits.parse::<u8>().unwrap_or(0));
    let (width, decimals, x) = (size(width), precision.map_or(6, size), number.to_f64());
    let mut body = match letter {
        'd' | 'i' | 'u' => number.to_int().to_string(),
        'x' => format!("{:x}", number.to_int() as u64),
        'X' => format!("{:X}", number.to_int() as u64),
        'f' | 'F' => format!("{x:.decimals$}"),
        'e' | 'E' => format!("{x:.decimals$e}"),
        'g' | 'G' => (x as f32).to_string(),
        _ => return None,
    };
    if flags.contains('+') && !body.starts_with('-') {
        body.insert(0, '+');
    }
    let digits = body.trim_start_matches(['+', '-']);
    let sign = &body[..body.len() - digits.len()];
    Some(match (flags.contains('-'), flags.contains('0')) {
        (true, _) => format!("{body:<width$}"),
        (false, true) => format!("{sign}{digits:0>0$}", width.saturating_sub(sign.len())),
        (false, false) => format!("{body:>width$}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions() {
        let args = [
            Number::Int(-7),
            Number::Int(255),
            Number::Float(1.5),
            Number::Float(0.125),
            Number::Int(3),
        ];
        assert_eq!(
            printf("%04d %llx %f %6.2f|%-3u|100%% %d %", args.into_iter()),
            "-007 ff 1.500000   0.12|3  |100% %d %"
        );
    }
}
