(comment) @comment
[
  (string_literal) (verbatim_string_literal) (raw_string_literal) (character_literal) (interpolated_string_expression)
  (interpolation_format_clause)
] @string
(interpolation) @code

(namespace_declaration name: [(identifier) @name (qualified_name name: (_) @name)]) @definition.namespace
(file_scoped_namespace_declaration name: [(identifier) @name (qualified_name name: (_) @name)]) @definition.namespace
(class_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(struct_declaration name: (_) @name) @definition.struct
(interface_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_member_declaration name: (_) @name) @definition.enumerator
(delegate_declaration name: (_) @name) @definition.type
(method_declaration name: (_) @name body: (_)) @definition.method
(method_declaration name: (_) @name !body) @declaration.method
(constructor_declaration name: (_) @name) @definition.method
(destructor_declaration name: (_) @name) @definition.method
(local_function_statement name: (_) @name) @definition.function
(property_declaration name: (_) @name) @definition.property
(event_declaration name: (_) @name) @definition.property
(record_declaration (parameter_list (parameter name: (_) @name) @definition.property))

[
  (lambda_expression) (anonymous_method_expression) (operator_declaration) (conversion_operator_declaration)
  (indexer_declaration) (delegate_declaration)
] @function
[(block) (for_statement) (foreach_statement) (catch_clause) (using_statement) (switch_expression_arm)] @block

(type_parameter name: (_) @parameter.block)
(parameter name: (_) @parameter) @whole
(parameter_list name: (_) @parameter)
(implicit_parameter) @parameter
(variable_declaration (variable_declarator name: (_) @variable)) @whole
(parenthesized_variable_designation name: (_) @local)
(foreach_statement left: (_) @local right: (_) @after)
(catch_declaration name: (_) @local)
(declaration_expression name: (_) @local)
(declaration_pattern name: (_) @local)
(let_clause . (identifier) @local)
(from_clause name: (_) @local)
(argument name: (_) @namesake)

(invocation_expression function: [
  (identifier) @call (generic_name (identifier) @call)
  (member_access_expression name: [(identifier) @call (generic_name (identifier) @call)])
  (conditional_access_expression (member_binding_expression name: (identifier) @call))
])
(object_creation_expression type: [
  (identifier) @call (generic_name (identifier) @call) (qualified_name name: (identifier) @call)
])

(using_directive [(identifier) (qualified_name)] @import .)
