"""From a school's spreadsheet to the roster."""
