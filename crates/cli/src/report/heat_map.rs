//! A wrong tensor on the page: where it is wrong, and its first wrong values.

use maud::{Markup, html};
use ruda_test_records::Picture;

/// The pixels of a map's longer side, and the most for one cell.
const SIDE: usize = 320;
const CELL: usize = 28;

const LEVELS: [&str; 6] =
    ["passes", "up to 10× its bound", "100×", "1000×", "more", "NaN or infinite"];

/// The degrees from one cube's colour to the next one's, which keep neighbours far apart.
const HUE_STEP: u32 = 137;

/// The runs of equal cells in a row, each with its first column.
fn runs<T: PartialEq>(row: &[T]) -> impl Iterator<Item = (usize, &[T])> {
    row.chunk_by(T::eq).scan(0, |x, run| Some((std::mem::replace(x, *x + run.len()), run)))
}

pub fn picture(picture: &Picture) -> Markup {
    let (rows, columns) =
        (picture.levels.len(), picture.levels.iter().map(Vec::len).max().unwrap_or(0));
    let size = (SIDE / rows.max(columns).max(1)).clamp(1, CELL);
    // A vector's one row must still be seen.
    let height = (rows * size).max(CELL / 2);
    let [cell_rows, cell_columns] = picture.cell;
    html! {
        div.picture {
            figure {
                svg.map width=(columns * size) height=(height) viewBox={ "0 0 " (columns) " " (rows) } preserveAspectRatio="none" role="img" aria-label="where it is wrong" {
                    @for (y, row) in picture.levels.iter().enumerate() {
                        @for (x, run) in runs(row) {
                            rect class={ "level" (run[0]) } x=(x) y=(y) width=(run.len()) height="1" {}
                        }
                    }
                }
                figcaption {
                    (picture.name) ": " (format!("{:?}", picture.shape))
                    @if picture.cell != [1, 1] { ", " (cell_rows) "×" (cell_columns) " a cell" }
                    br;
                    @for (level, meaning) in LEVELS.iter().enumerate() { span.key { i class={ "level" (level) } {} (meaning) } " " }
                }
            }
            @if !picture.cubes.is_empty() {
                @let noun = picture.cube_noun.as_deref().unwrap_or("cube");
                figure {
                    svg.map width=(columns * size) height=(height) viewBox={ "0 0 " (columns) " " (rows) } preserveAspectRatio="none" role="img" aria-label={ "which " (noun) " wrote it" } {
                        @for (y, row) in picture.cubes.iter().enumerate() {
                            @for (x, run) in runs(row) {
                                @if let Some(cube) = run[0] {
                                    rect fill={ "hsl(" (cube % 360 * HUE_STEP % 360) " 55% 70%)" } x=(x) y=(y) width=(run.len()) height="1" { title { (noun) " " (cube) } }
                                }
                            }
                        }
                    }
                    figcaption { "which " (noun) " wrote it: a colour for each, and white for none; point at one for its number" }
                }
            }
            table {
                tr { th { "index" } th { "got" } th { "expected" } th { "|Δ|" } th { "allowed" } }
                @for value in &picture.values {
                    tr { td { (format!("{:?}", value.index)) } td { (value.got) } td { (value.expected) } td { (value.delta) } td { (value.allowed) } }
                }
            }
        }
    }
}
