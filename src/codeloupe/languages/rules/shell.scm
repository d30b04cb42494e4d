(comment) @comment
[(string) (raw_string) (ansi_c_string) (heredoc_body)] @string
[(expansion) (simple_expansion) (command_substitution) (arithmetic_expansion)] @code

(function_definition name: (word) @name) @definition.function

(declaration_command ["local" "declare" "typeset"] [
  (variable_name) @variable (variable_assignment name: (variable_name) @variable) @whole @after
])
(variable_assignment name: (variable_name) @global) @whole
(for_statement variable: (variable_name) @global)
(word) @namesake

(command_name (word) @call (#match? @call "^\\w[\\w:.-]*$"))

(command name: (command_name) @_source . argument: [(word) (string) (raw_string)] @import (#any-of? @_source "source" "."))
