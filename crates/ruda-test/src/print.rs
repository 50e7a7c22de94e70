//! Drawing tensors while debugging.

use ruda_test_tensor::{DrawOptions, TensorFilter, Tolerance, draw, draw_diff};

use crate::{Config, HostData, PrintConfig, running, terminal};

/// Draws tensors on stdout if printing is enabled, as by `RUDA_TEST_PRINT=1`.
///
/// One tensor is drawn as plain values. Two are drawn as a diff of the first against the second,
/// within `epsilon`, or exactly if that is `None`. Three or more are drawn one after another.
/// Nothing is drawn if the shapes differ or the print filter does not fit them.
#[track_caller]
pub fn print_tensors(label: &str, tensors: &[&HostData], epsilon: Option<f64>) {
    let print = Config::current().print;
    if print.enabled {
        terminal::show(
            &render(label, tensors, epsilon, &terminal::fitted(&print)).unwrap_or_default(),
        );
    }
}

/// What [`print_tensors`] would draw under `print`, without colour, whether or not it is enabled.
///
/// ```
/// use ruda_test::{HostData, PrintConfig, render_tensors};
///
/// let got = HostData::from_vec([2, 2], vec![1, 2, 4, 4]);
/// let expected = HostData::from_vec([2, 2], vec![1, 2, 3, 4]);
/// let drawing = render_tensors("diff", &[&got, &expected], None, &PrintConfig::default());
/// assert_eq!(drawing.unwrap(), "\
/// === diff shape=[2, 2] ===
///   | 0  1
/// --+------
/// 0 | 1  2
/// 1 | 4* 4
/// ");
/// ```
pub fn render_tensors(
    label: &str,
    tensors: &[&HostData],
    epsilon: Option<f64>,
    print: &PrintConfig,
) -> Option<String> {
    tensors.iter().for_each(|tensor| running::mark_seen(&tensor.0));
    render(label, tensors, epsilon, &ruda_test_config::draw_options(print))
}

fn render(
    label: &str,
    tensors: &[&HostData],
    epsilon: Option<f64>,
    options: &DrawOptions,
) -> Option<String> {
    match tensors {
        [] => None,
        [only] => draw(label, &only.0, options),
        [actual, expected] => {
            let tolerance = Tolerance::Epsilon(epsilon.unwrap_or(0.0));
            draw_diff(label, &actual.0, &expected.0, &tolerance, &TensorFilter::default(), options)
        }
        [first, rest @ ..] if rest.iter().any(|other| other.shape() != first.shape()) => None,
        _ => tensors
            .iter()
            .enumerate()
            .map(|(at, tensor)| draw(&format!("{label}[{at}]"), &tensor.0, options))
            .collect(),
    }
}
