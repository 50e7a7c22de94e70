//! Greedy shrinking.

const DEFAULT_MAX_STEPS: usize = 128;

type Candidates<'a, Input> = dyn Fn(&Input) -> Vec<Input> + 'a;

/// How to make an input smaller.
pub struct Shrinker<'a, Input> {
    candidates: Box<Candidates<'a, Input>>,
    text: Box<dyn Fn(&Input) -> String + 'a>,
    pub(crate) max_steps: usize,
}

impl<'a, Input> Shrinker<'a, Input> {
    /// `candidates` lists smaller inputs, boldest first. `text` prints one.
    pub fn new(
        candidates: impl Fn(&Input) -> Vec<Input> + 'a,
        text: impl Fn(&Input) -> String + 'a,
    ) -> Self {
        Self {
            candidates: Box::new(candidates),
            text: Box::new(text),
            max_steps: DEFAULT_MAX_STEPS,
        }
    }

    /// Caps the candidates that are tried. The default is 128.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }
}

/// Takes the first candidate that still fails, again and again, until none does or the cap is
/// reached. It gives the last input accepted, and the text of each. `input` itself is not tested.
pub fn shrink<Input>(
    mut input: Input,
    shrinker: &Shrinker<Input>,
    mut still_fails: impl FnMut(&Input) -> bool,
) -> (Input, Vec<String>) {
    let (mut budget, mut accepted) = (shrinker.max_steps, Vec::new());
    while budget > 0 {
        let mut candidates =
            (shrinker.candidates)(&input).into_iter().take(budget).inspect(|_| budget -= 1);
        let Some(smaller) = candidates.find(&mut still_fails) else { break };
        accepted.push((shrinker.text)(&smaller));
        input = smaller;
    }
    (input, accepted)
}
