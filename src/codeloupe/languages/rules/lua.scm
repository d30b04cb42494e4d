[(comment) (hash_bang_line)] @comment
(string) @string

(function_declaration name: [(identifier) @name (dot_index_expression field: (_) @name)]) @definition.function
(function_declaration name: (method_index_expression method: (_) @name)) @definition.method
(assignment_statement
  (variable_list . (dot_index_expression field: (_) @name) .)
  (expression_list . (function_definition) .)) @definition.function
(field name: (identifier) @name value: (function_definition)) @definition.function
(chunk (assignment_statement
  (variable_list . (identifier) @name .) (expression_list . (function_definition) .)) @definition.function)

(function_definition) @function
[(for_statement) (repeat_statement)] @block
(block) @block
(repeat_statement body: (_) @open)

(parameters (identifier) @parameter)
(variable_declaration [(variable_list) @variable (assignment_statement (variable_list) @variable)]) @whole @after
(chunk (assignment_statement (variable_list) @variable.function) @whole)
(for_numeric_clause name: (_) @local) @after
(for_generic_clause (variable_list) @local) @after
(field . name: (identifier) @namesake . "=")

(function_call name: [
  (identifier) @call (dot_index_expression field: (_) @call) (method_index_expression method: (_) @call)
])

(function_call name: (identifier) @_require arguments: (arguments . (string) @import) (#eq? @_require "require"))

; Facts
(function_call name: (identifier) @_require arguments: (arguments . (string content: (_) @operand))
  (#eq? @_require "require")) @term.module
(dot_index_expression table: (_) @receiver field: (_) @name) @term
(method_index_expression table: (_) @receiver method: (_) @name) @term
(field . name: (identifier) @unknown . "=")
(function_declaration "local" name: (_) @mark.private)
(assignment_statement (variable_list (_) @mark.write))
(assignment_statement (variable_list . (identifier) @name) (expression_list . (_) @value))
