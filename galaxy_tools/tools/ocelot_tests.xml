<macros>
    <!-- All data is simulated. Assertions marked "pretrained" rest on the pretrained weights, and so are bounds. -->
    <xml name="epicast_ocelot_impute_tests">
        <tests>
            <test expect_num_outputs="6">
                <repeat name="track">
                    <param name="assay" value="H3K4me3"/>
                    <param name="dataset" value="signal/query.H3K4me3.bedGraph" ftype="bed"/>
                </repeat>
                <expand macro="signal_panel"/>
                <param name="mark" value="H3K4me1"/>
                <param name="regions" value="signal/regions.bed" ftype="bed"/>
                <param name="advanced|name" value="K562 (rep 1); it's &quot;new&quot;"/>
                <output name="imputed" ftype="bigwig">
                    <metadata name="dbkey" value="simulated"/>
                    <assert_contents><has_size min="500"/></assert_contents>
                </output>
                <output name="scores" ftype="tabular">
                    <assert_contents><has_n_lines n="6"/><!-- pretrained: the highest and the lowest region --><has_text_matching expression="31432\t32432\t(1\.[3-9]|[2-5]\.)"/><has_text_matching expression="110658\t111658\t(0\.|1\.[0-2])"/></assert_contents>
                </output>
                <output name="report"><assert_contents><has_text text="K562 (rep 1); it&amp;#x27;s"/></assert_contents></output>
            </test>
            <test expect_failure="true">
                <expand macro="signal_panel"/>
                <param name="mark" value="other"/>
                <param name="other_mark" value="H3K4me"/>
                <param name="advanced|cell" value="kidney"/>
                <assert_stderr><has_text text="Did you mean"/></assert_stderr>
            </test>
        </tests>
    </xml>
    <xml name="epicast_ocelot_panel_tests">
        <tests>
            <test expect_num_outputs="2">
                <param name="layout|source" value="nested"/>
                <param name="layout|cells">
                    <collection type="list:list">
                        <element name="K562 (rep 1); it's &quot;new&quot;">
                            <collection type="list">
                                <element name="H3K4me3" value="signal/query.H3K4me3.bedGraph" ftype="bedgraph"/>
                                <element name="H3K4me1" value="signal/query.H3K4me1.bigWig" ftype="bigwig"/>
                            </collection>
                        </element>
                    </collection>
                </param>
                <param name="add_to|source" value="server"/>
                <param name="add_to|installed" value="simulated-signal"/>
                <output name="contents">
                    <assert_contents><has_text text="K562 (rep 1); it's &quot;new&quot;"/></assert_contents>
                </output>
                <assert_stderr><has_text text="17 tracks of 5 cells, 9,601 bins"/></assert_stderr>
            </test>
        </tests>
    </xml>
    <xml name="epicast_ocelot_train_tests">
        <tests>
            <test expect_num_outputs="2">
                <expand macro="signal_panel"/>
                <param name="mark" value="H3K4me3"/>
                <param name="advanced|feature_mark" value="H3K27me3, H3K36me3"/>
                <output name="card">
                    <assert_contents><has_line line="mark: H3K4me3"/><has_text_matching expression="default +0\.[6-9]"/></assert_contents>
                </output>
                <assert_stderr><has_text text="H3K4me3 from H3K27me3, H3K36me3."/></assert_stderr>
            </test>
        </tests>
    </xml>
    <xml name="epicast_ocelot_evaluate_tests">
        <tests>
            <test expect_num_outputs="3">
                <param name="observed" value="signal/query.H3K4me1.bigWig" ftype="bigwig"/>
                <param name="predicted" value="signal/liver.H3K4me1.bigWig" ftype="bigwig"/>
                <expand macro="signal_panel"/>
                <param name="mark" value="H3K4me1"/>
                <output name="metrics" ftype="tabular">
                    <assert_contents>
                        <has_text_matching expression="imputed\t3\.84\d*\t0\.453\d*\t0\.266"/>
                        <has_text_matching expression="average\t2\.962\d*\t0\.56[45]\d*\t0\.388"/>
                    </assert_contents>
                </output>
                <output_collection name="figures" type="list" count="2"/>
            </test>
        </tests>
    </xml>
    <xml name="epicast_ocelot_complete_tests">
        <tests>
            <test expect_num_outputs="5">
                <expand macro="signal_panel"/>
                <param name="chromhmm" value="true"/>
                <output_collection name="binarised" type="list">
                    <element name="kidney_chr1_binary.txt" ftype="txt"><assert_contents><has_line line="kidney&#9;chr1"/></assert_contents></element>
                </output_collection>
                <output_collection name="tracks" type="list:list" count="1">
                    <element name="kidney">
                        <element name="H3K4me1" ftype="bigwig"><assert_contents><has_size min="10000"/></assert_contents></element>
                    </element>
                </output_collection>
                <output name="matrix">
                    <assert_contents><has_text text="kidney&#9;H3K4me1&#9;imputed"/><has_text text="measured" n="15"/></assert_contents>
                </output>
            </test>
        </tests>
    </xml>
    <xml name="epicast_ocelot_explain_tests">
        <tests>
            <test expect_num_outputs="7">
                <expand macro="signal_panel"/>
                <param name="mark" value="H3K4me3, H3K27me3"/>
                <param name="advanced|training_bins" value="1000"/>
                <param name="advanced|explained_bins" value="100"/>
                <output name="ppi"><assert_contents><has_n_lines n="3"/></assert_contents></output>
                <output name="shap"><assert_contents><has_n_lines n="23"/></assert_contents></output>
                <output name="matrix"><assert_contents><has_text_matching expression="H3K27me3\tH3K4me3\t[\d.]+\t0\.09"/></assert_contents></output>
            </test>
        </tests>
    </xml>
    <xml name="epicast_ocelot_compare_tests">
        <tests>
            <test expect_num_outputs="4">
                <param name="layout|source" value="by_method"/>
                <param name="layout|tables">
                    <collection type="list">
                        <element name="it's ours" value="galaxy/ours.tsv" ftype="tabular"/>
                        <element name="theirs" value="galaxy/theirs.tsv" ftype="tabular"/>
                    </collection>
                </param>
                <output name="tests">
                    <!-- Three wins in three tracks have p = 1/8. -->
                    <assert_contents><has_text_matching expression="it's ours\ttheirs\tmse\t3\t3\t0\.125"/></assert_contents>
                </output>
            </test>
        </tests>
    </xml>
    <xml name="epicast_ocelot_ablate_tests">
        <tests>
            <test expect_num_outputs="3">
                <expand macro="signal_panel"/>
                <param name="mark" value="H3K4me3"/>
                <param name="cell" value="liver"/>
                <param name="advanced|weights" value="4:0:1"/>
                <param name="advanced|training_bins" value="500"/>
                <output name="metrics"><assert_contents><has_text_matching expression="ensemble\t[\d.]+\t0\.[6-9]"/><has_text_matching expression="\naverage\t5\.535\d*\t0\.702"/></assert_contents></output>
            </test>
        </tests>
    </xml>

    <xml name="signal_panel">
        <param name="panel|source" value="server"/>
        <param name="panel|installed" value="simulated-signal"/>
    </xml>
</macros>
