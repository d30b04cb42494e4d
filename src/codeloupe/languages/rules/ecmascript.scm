; What JavaScript and TypeScript share.

[(comment) (hash_bang_line)] @comment
[(string) (template_string) (regex)] @string
(template_substitution) @code

(class_declaration name: (_) @name) @definition.class
(class name: (_) @name) @definition.class
(function_declaration name: (_) @name) @definition.function
(generator_function_declaration name: (_) @name) @definition.function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @definition.method
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @definition.method
(assignment_expression
  left: (member_expression property: (property_identifier) @name)
  right: [(arrow_function) (function_expression)]) @definition.function
(program (_ (variable_declarator
  name: (identifier) @name value: [(arrow_function) (function_expression)]) @definition.function))
(export_statement (_ (variable_declarator
  name: (identifier) @name value: [(arrow_function) (function_expression)]) @definition.function))
(export_statement "default" @name value: [(arrow_function) (function_expression) (generator_function)]) @definition.function
(export_statement "default" @name value: (class !name)) @definition.class

[(arrow_function) (function_expression) (generator_function) (method_definition) (class_static_block)] @function
(class_body) @class
[(for_statement) (for_in_statement) (catch_clause) (switch_body)] @block
(statement_block) @block

(function_expression name: (identifier) @local)
(generator_function name: (identifier) @local)
(arrow_function parameter: (identifier) @parameter @blank)
(catch_clause parameter: (_) @local @blank)
(for_in_statement kind: ["const" "let"] left: (_) @local)
(for_in_statement kind: "var" left: (_) @local.function)
(lexical_declaration kind: "const" (variable_declarator name: (_) @constant.block @blank) @whole)
(lexical_declaration kind: "let" (variable_declarator name: (_) @variable.block @blank) @whole)
(variable_declaration (variable_declarator name: (_) @variable.function @blank) @whole)
(property_identifier) @namesake

(call_expression function: [(identifier) @call (member_expression property: (_) @call)])
(new_expression constructor: [(identifier) @call (member_expression property: (_) @call)])

(import_statement source: (string) @import)
(export_statement source: (string) @import)
(call_expression function: (import) arguments: (arguments . (string) @import))
(call_expression function: (identifier) @_require arguments: (arguments . (string) @import) (#eq? @_require "require"))
