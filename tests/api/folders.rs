//! Adding and cleaning folders from the command line.
