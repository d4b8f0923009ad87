<?php
// An iTop extension with two profiles for planwarden's account. docs/changes.md says how to install it.
SetupWebPage::AddModule(
	__FILE__,
	'planwarden-profiles/1.0.0',
	[
		'label' => 'Profiles for planwarden',
		'category' => 'business',
		'dependencies' => ['itop-profiles-itil/3.0.0'],
		'mandatory' => false,
		'visible' => true,
		'datamodel' => [],
		'webservice' => [],
		'data.struct' => [],
		'data.sample' => [],
		'doc.manual_setup' => '',
		'doc.more_information' => '',
		'settings' => [],
	]
);
