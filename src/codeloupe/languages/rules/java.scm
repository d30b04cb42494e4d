[(line_comment) (block_comment)] @comment
[(string_literal) (character_literal)] @string

(class_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(annotation_type_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_constant name: (_) @name) @definition.enumerator
(method_declaration name: (_) @name body: (_)) @definition.method
(method_declaration name: (_) @name !body) @declaration.method
(annotation_type_element_declaration name: (_) @name) @declaration.method
(constructor_declaration name: (_) @name) @definition.method
(compact_constructor_declaration name: (_) @name) @definition.method
(record_declaration parameters: (_ (formal_parameter name: (_) @name) @definition.field))
(record_declaration parameters: (_ (spread_parameter (variable_declarator name: (_) @name)) @definition.field))

(class_body) @class
(lambda_expression) @function
[(block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement) (switch_block)] @block

; The variables of patterns, and labels, are left to facts/java.py.
(type_parameter (type_identifier) @parameter.block)
(formal_parameter name: (_) @parameter) @whole
(spread_parameter (variable_declarator name: (_) @parameter)) @whole
(lambda_expression parameters: (identifier) @parameter)
(inferred_parameters (identifier) @parameter)
(field_declaration declarator: (_ name: (_) @variable)) @whole
(constant_declaration declarator: (_ name: (_) @constant)) @whole
(local_variable_declaration declarator: (_ name: (_) @local)) @whole
(enhanced_for_statement name: (_) @local value: (_) @after)
(catch_formal_parameter name: (_) @local) @whole
(resource name: (_) @local) @whole
(method_reference "::" (identifier) @namesake)

(method_invocation name: (_) @call @namesake)
(object_creation_expression type: [
  (type_identifier) @call (scoped_type_identifier (type_identifier) @call .)
  (generic_type [(type_identifier) @call (scoped_type_identifier (type_identifier) @call .)])
])

(import_declaration [(scoped_identifier) (identifier)] @import)
