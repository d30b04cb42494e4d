; Follows ecmascript.scm.

(field_definition property: (_) @variable) @whole
((assignment_expression left: (member_expression object: (this) property: (property_identifier) @member)) @whole
  (#not-match? @whole "[.]bind[(]this[)]"))
(formal_parameters (_) @parameter @blank)
