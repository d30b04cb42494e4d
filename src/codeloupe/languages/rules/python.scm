(comment) @comment
(string) @string
(interpolation expression: (_) @code)
(format_expression expression: (_) @code)

(class_definition name: (identifier) @name) @definition.class
(function_definition name: (identifier) @name) @definition.function
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @definition.type

(lambda) @function
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @block
(type_alias_statement) @block

; `_` is a name like any other, and often `gettext`.
(parameters [(identifier) (list_splat_pattern) (dictionary_splat_pattern)] @parameter) @blank
(lambda_parameters [(identifier) (list_splat_pattern) (dictionary_splat_pattern)] @parameter) @blank
(typed_parameter . (_) @parameter) @whole @after @blank
(default_parameter name: (_) @parameter) @whole @after @blank
(typed_default_parameter name: (_) @parameter) @whole @after @blank

(_ type_parameters: (_ (type
  [(identifier) @parameter (splat_type (identifier) @parameter) (constrained_type . (type (identifier) @parameter))])))
(type_alias_statement left: (type (generic_type (type_parameter (type
  [(identifier) @parameter (splat_type (identifier) @parameter) (constrained_type . (type (identifier) @parameter))])))))
(assignment left: (_) @variable.function) @whole @blank
(named_expression name: (_) @variable.function) @whole @blank
(for_statement left: (_) @variable.function) @blank
(as_pattern_target) @variable.function @blank
(case_pattern (dotted_name . (identifier) @variable.function .))
(keyword_pattern (dotted_name . (identifier) @variable.function .))
(splat_pattern (identifier) @variable.function)
(as_pattern (case_pattern) (identifier) @variable.function)
(for_in_clause left: (_) @local.block) @blank
(assignment left: (attribute object: (identifier) @_self attribute: (identifier) @member)
  (#any-of? @_self "self" "cls")) @whole
(pattern_list (attribute object: (identifier) @_self attribute: (identifier) @member) (#eq? @_self "self"))
(tuple_pattern (attribute object: (identifier) @_self attribute: (identifier) @member) (#eq? @_self "self"))
(as_pattern_target (attribute object: (identifier) @_self attribute: (identifier) @member) (#eq? @_self "self"))
(global_statement (identifier) @outer)
(nonlocal_statement (identifier) @outer)
(keyword_argument name: (identifier) @namesake)

(call function: [(identifier) @call (attribute attribute: (identifier) @call)])
(decorator [(identifier) @call (attribute attribute: (identifier) @call)])

(import_statement name: [(dotted_name) @import (aliased_import name: (dotted_name) @import)])
(import_from_statement module_name: (_) @import)
