//! What one of CubeCL's errors says.

use cubecl_core::server::ServerError;

/// The innermost cause of an error, without CubeCL's framing or its device thread's backtrace.
pub fn cause(error: &ServerError) -> String {
    match error {
        ServerError::Unwritten { root, .. } => cause(root),
        ServerError::Several { errors, .. } => {
            let mut causes: Vec<String> = errors.iter().map(cause).collect();
            causes.dedup();
            causes.join("\n")
        }
        _ => innermost(&error.to_string()),
    }
}

/// The text of one of CubeCL's errors, between its last "Caused by" and its backtrace.
pub fn innermost(text: &str) -> String {
    let text = text.split("\nBacktrace").next().unwrap_or(text);
    let text = text.trim_end().trim_end_matches("No backtrace available");
    let (outer, inner) = text.rsplit_once("Caused by:\n").unwrap_or(("", text));
    // Only this frame says something that the cause does not.
    let expansion = outer.lines().find(|line| line.contains("Expanding the kernel"));
    expansion.map_or(String::new(), |line| format!("{}: ", line.trim()))
        + inner.trim().trim_start_matches("Unknown error happened during execution: ")
}
