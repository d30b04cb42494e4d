export interface Shape { area(): number }
export class Circle implements Shape { area() { return 3; } }
export class Square { area() { return 4; } }
export type Pick2<K> = K extends "round" ? Circle : Square;
export declare function make<K extends string>(kind: K): Pick2<K>;
export class Text { trim() {} }
