[(line_comment) (block_comment) (shebang)] @comment
[(string_literal) (multiline_string_literal) (character_literal)] @string
(interpolation) @code
; The grammar leaves `$name` as two pieces of text.
(string_literal (string_content) @_dollar . (string_content) @code.word (#eq? @_dollar "$"))

(class_declaration "interface" name: (_) @name) @definition.interface
(class_declaration name: (_) @name (enum_class_body)) @definition.enum
(class_declaration name: (_) @name) @definition.class
(object_declaration name: (_) @name) @definition.class
(enum_entry (identifier) @name) @definition.enumerator
(function_declaration name: (_) @name (function_body)) @definition.function
(function_declaration name: (_) @name) @declaration.function
(type_alias type: (identifier) @name) @definition.type
(class_parameter ["val" "var"] (identifier) @name) @definition.field

(class_body) @class
[(lambda_literal) (anonymous_function) (secondary_constructor) (setter) (function_type)] @function
[(block) (for_statement) (catch_block) (when_expression)] @block

(type_alias) @block

(type_parameter (identifier) @parameter)
(parameter . (identifier) @parameter) @whole
(class_parameter (identifier) @parameter ":") @whole
(setter "(" . (identifier) @parameter)
(lambda_parameters (variable_declaration . (identifier) @parameter))
(property_declaration (variable_declaration . (identifier) @variable)) @whole @after
(multi_variable_declaration (variable_declaration . (identifier) @local))
(for_statement (variable_declaration . (identifier) @local))
(when_subject (variable_declaration . (identifier) @local))
(catch_block . (identifier) @local)
(value_argument (identifier) @namesake . "=")

(call_expression . [(identifier) @call (navigation_expression (identifier) @call .)])

(import (qualified_identifier) @import)
