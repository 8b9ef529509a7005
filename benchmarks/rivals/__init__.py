"""The systems that the product is compared with. docs/method/paper.md says where each departs from its paper."""
