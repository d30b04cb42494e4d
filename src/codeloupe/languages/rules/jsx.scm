((jsx_text) @string (#match? @string "\\S"))
