<macros>
    <!-- All data is simulated. Assertions marked "pretrained" rest on the pretrained weights, and so are bounds. -->
    <xml name="epicast_epitome_predict_tests">
        <tests>
            <test expect_num_outputs="7">
                <param name="peaks" value="peaks/query.DNase.narrowPeak.gz" ftype="bed"/>
                <param name="panel|source" value="server"/>
                <param name="panel|installed" value="simulated-peaks"/>
                <param name="target" value="CTCF"/>
                <param name="other_targets" value="h3k27AC"/>
                <param name="regions" value="peaks/regions.bed" ftype="bed"/>
                <output_collection name="tracks" type="list" count="2">
                    <element name="CTCF" ftype="bigwig">
                        <metadata name="dbkey" value="simulated"/>
                        <assert_contents><has_size min="1000"/></assert_contents>
                    </element>
                </output_collection>
                <output_collection name="called" type="list" count="2">
                    <element name="CTCF" ftype="bed">
                        <!-- pretrained: 32 of the 100 regions hold a true peak -->
                        <assert_contents><has_n_columns n="6"/><has_n_lines min="15" max="70"/></assert_contents>
                    </element>
                </output_collection>
                <output name="scores" ftype="tabular">
                    <metadata name="dbkey" value="simulated"/>
                    <assert_contents>
                        <has_line line="chrom&#9;start&#9;end&#9;CTCF&#9;H3K27ac"/>
                        <has_n_lines n="101"/>
                        <!-- pretrained: a CTCF site, and an enhancer without CTCF -->
                        <has_text_matching expression="836722\t837058\t0\.[4-9]\d*\t0\.[0-3]"/>
                        <has_text_matching expression="82565\t82973\t0\.[0-3]\d*\t0\.[5-9]"/>
                    </assert_contents>
                </output>
                <output name="report" ftype="html">
                    <assert_contents><has_text text="query.DNase.narrowPeak"/><has_text text="simulated-peaks"/><not_has_text text="inputs/"/><not_has_text text="CTCF.bigWig"/></assert_contents>
                </output>
            </test>
            <test expect_num_outputs="6">
                <param name="peaks" value="peaks/query.DNase.narrowPeak.gz" ftype="bed" dbkey="mm10"/>
                <param name="panel|source" value="lifted"/>
                <param name="panel|installed" value="simulated-peaks"/>
                <param name="target" value="CTCF"/>
                <param name="model|source" value="history"/>
                <param name="model|dataset" value="galaxy/model.h5" ftype="h5"/>
                <param name="advanced|chrom" value="chr9"/>
                <param name="advanced|precision" value="0.8"/>
                <param name="advanced|exclude_cell" value="skin1"/>
                <param name="advanced|liftover" value="galaxy/without_chr22.chain" ftype="chain"/>
                <output name="summary" ftype="tabular">
                    <metadata name="dbkey" value="simulated"/>
                    <assert_contents><has_text_matching expression="CTCF\t4\t[a-z ]+\t[\d.]+\t(0\.[89]|1)"/></assert_contents>
                </output>
                <assert_command><has_text text="--model "/></assert_command>
                <assert_stderr><has_text text="lift"/></assert_stderr>
            </test>
            <test expect_num_outputs="6">
                <param name="peaks" value="reads/query.bam" ftype="bam"/>
                <expand macro="peak_panel"/>
                <param name="other_targets" value="MYFACTOR"/>
                <param name="fasta|source" value="history"/>
                <param name="fasta|dataset" value="dna/genome.fa.gz" ftype="fasta.gz"/>
                <param name="advanced|motifs" value="dna/motifs.jaspar" ftype="txt"/>
                <output name="summary"><assert_contents><has_n_lines n="2"/><has_text text="MYFACTOR&#9;0&#9;"/></assert_contents></output>
                <output name="report"><assert_contents><has_text text="MACS3 called"/><not_has_text text="called_peaks"/></assert_contents></output>
            </test>
            <test expect_failure="true">
                <param name="peaks" value="galaxy/backwards.bed" ftype="bed"/>
                <param name="panel|source" value="server"/>
                <param name="panel|installed" value="simulated-peaks"/>
                <param name="target" value="CTCF"/>
                <assert_stderr><has_text text="backwards.bed, line 2"/></assert_stderr>
            </test>
        </tests>
    </xml>
    <xml name="epicast_epitome_variants_tests">
        <tests>
            <test expect_num_outputs="4">
                <param name="vcf" value="dna/variants.vcf" ftype="vcf"/>
                <param name="peaks" value="peaks/query.DNase.narrowPeak.gz" ftype="bed"/>
                <expand macro="peak_panel"/>
                <param name="fasta|source" value="server"/>
                <param name="fasta|installed" value="simulated"/>
                <param name="target" value="CTCF"/>
                <output name="variants">
                    <!-- The first row is a variant that breaks a planted motif in open chromatin. -->
                    <assert_contents><has_text_matching expression="priority\n[^\n]*breaks_CTCF"/></assert_contents>
                </output>
            </test>
        </tests>
    </xml>
    <xml name="epicast_epitome_panel_tests">
        <tests>
            <test expect_num_outputs="2">
                <param name="layout|source" value="by_assay"/>
                <repeat name="layout|assays">
                    <param name="assay" value="DNase-seq"/>
                    <param name="cells">
                        <collection type="list">
                            <element name="K562 (rep 1); it's &quot;new&quot;" value="peaks/query.DNase.narrowPeak.gz" ftype="bed"/>
                        </collection>
                    </param>
                </repeat>
                <repeat name="layout|assays">
                    <param name="assay" value="CTCF"/>
                    <param name="cells">
                        <collection type="list">
                            <element name="K562 (rep 1); it's &quot;new&quot;" value="peaks/query.CTCF.narrowPeak.gz" ftype="bed"/>
                        </collection>
                    </param>
                </repeat>
                <param name="add_to|source" value="server"/>
                <param name="add_to|installed" value="simulated-peaks"/>
                <output name="contents">
                    <assert_contents>
                        <has_text_matching expression="K562 \(rep 1\); it's &quot;new&quot; +CTCF +\d{3} "/>
                        <has_text_matching expression="blood1 +DNase +914 "/>
                    </assert_contents>
                </output>
                <assert_stderr><has_text text="6 cells, 4 targets"/></assert_stderr>
            </test>
            <test expect_num_outputs="2">
                <param name="layout|source" value="sheet"/>
                <param name="layout|sheet" value="galaxy/sheet.csv" ftype="csv"/>
                <param name="layout|files">
                    <collection type="list">
                        <element name="a" value="peaks/blood1.DNase.narrowPeak.gz" ftype="bed" dbkey="hg19"/>
                        <element name="b" value="peaks/blood1.CTCF.narrowPeak.gz" ftype="bed"/>
                    </collection>
                </param>
                <output name="panel" ftype="h5">
                    <metadata name="dbkey" value="hg19"/>
                    <assert_contents><has_size min="1000"/></assert_contents>
                </output>
                <output name="contents">
                    <assert_contents>
                        <has_line line="assembly: hg19"/>
                        <has_text_matching expression="Hép, 2 +DNase +914 "/>
                    </assert_contents>
                </output>
            </test>
        </tests>
    </xml>
    <xml name="epicast_epitome_train_tests">
        <tests>
            <test expect_num_outputs="2">
                <param name="panel|source" value="history"/>
                <param name="panel|dataset" value="galaxy/simulated-peaks.h5" ftype="h5"/>
                <param name="target" value="MAX"/>
                <param name="advanced|exclude_cell" value="skin1"/>
                <param name="advanced|seed" value="7"/>
                <output name="card">
                    <assert_contents>
                        <has_line line="targets: MAX"/>
                        <has_text text="seed: 7"/>
                        <has_line line="  MAX: blood1, blood2, liver1, liver2"/>
                        <has_text_matching expression="MAX +0\.\d+ +0\.[6-9]"/>
                    </assert_contents>
                </output>
            </test>
        </tests>
    </xml>
    <xml name="epicast_epitome_evaluate_tests">
        <tests>
            <test expect_num_outputs="3">
                <expand macro="peak_panel"/>
                <param name="target" value="CTCF"/>
                <param name="cell" value="blood1"/>
                <output name="metrics" ftype="tabular">
                    <assert_contents><has_n_lines n="4"/><has_text_matching expression="default\tCTCF\tblood1\t0\.[89]"/><has_text_matching expression="average\tCTCF\tblood1\t0\.800\d*\t.*\t0\.816"/></assert_contents>
                </output>
                <output_collection name="figures" type="list">
                    <element name="curves" ftype="png"><assert_contents><has_size min="10000"/></assert_contents></element>
                </output_collection>
            </test>
            <test expect_failure="true">
                <expand macro="peak_panel"/>
                <param name="target" value="CTCF"/>
                <param name="cell" value="blood1'; $(echo é)"/>
                <assert_stderr><has_text text="There is no cell 'blood1'; $(echo é)' in the panel."/></assert_stderr>
            </test>
        </tests>
    </xml>
    <xml name="epicast_epitome_complete_tests">
        <tests>
            <test expect_num_outputs="3">
                <expand macro="two_samples"/>
                <param name="advanced|chrom" value="chr7 and chr9"/>
                <output_collection name="called" type="list:list" count="2">
                    <element name="K562 (rep 1); it's &quot;new&quot;">
                        <element name="CTCF" ftype="bed">
                            <assert_contents><has_text text="chr7"/><has_text text="chr9"/><not_has_text text="chr1"/></assert_contents>
                        </element>
                    </element>
                    <element name="-DOX">
                        <element name="CTCF" ftype="bed"><assert_contents><has_n_columns n="6"/></assert_contents></element>
                    </element>
                </output_collection>
                <output name="summary">
                    <assert_contents><has_n_lines n="3"/><has_text_matching expression="DOX\tCTCF\t5\t"/></assert_contents>
                </output>
            </test>
        </tests>
    </xml>
    <xml name="epicast_epitome_compare_tests">
        <tests>
            <test expect_num_outputs="7">
                <expand macro="two_samples"/>
                <param name="advanced|top" value="5"/>
                <output name="changed">
                    <assert_contents><has_n_lines n="6"/><has_text text="K562 (rep 1); it's"/></assert_contents>
                </output>
                <output name="used">
                    <assert_contents><has_text_matching expression="DOX\t793\t"/></assert_contents>
                </output>
                <output_collection name="scores" type="list" count="1">
                    <element name="CTCF" ftype="tabular"><assert_contents><has_n_columns n="5"/></assert_contents></element>
                </output_collection>
            </test>
        </tests>
    </xml>
    <xml name="epicast_epitome_clusters_tests">
        <tests>
            <test expect_num_outputs="8">
                <param name="matrix" value="single-cell/matrix.mtx.gz" ftype="mtx"/>
                <param name="clusters|source" value="history"/>
                <param name="clusters|dataset" value="single-cell/clusters.csv" ftype="csv"/>
                <param name="features" value="single-cell/peaks.bed" ftype="bed"/>
                <param name="barcodes" value="single-cell/barcodes.tsv" ftype="txt"/>
                <expand macro="peak_panel"/>
                <param name="target" value="CTCF"/>
                <output name="markers"><assert_contents><has_text_matching expression="blood\tCTCF\t"/></assert_contents></output>
                <output_collection name="called" type="list:list" count="2">
                    <element name="blood">
                        <!-- pretrained: a simulated cell has about 500 CTCF peaks -->
                        <element name="CTCF" ftype="bed"><assert_contents><has_n_lines min="200" max="900"/></assert_contents></element>
                    </element>
                </output_collection>
            </test>
        </tests>
    </xml>
    <xml name="epicast_epitome_explain_tests">
        <tests>
            <test expect_num_outputs="4">
                <param name="peaks" value="peaks/query.DNase.narrowPeak.gz" ftype="bed"/>
                <param name="regions" value="peaks/regions.bed" ftype="bed"/>
                <expand macro="peak_panel"/>
                <param name="target" value="CTCF"/>
                <output name="scores">
                    <assert_contents><has_n_lines n="101"/><has_text_matching expression="836722\t837058\t.*\t1\t4\t5\n"/><has_text_matching expression="82565\t82973\t.*\t1\t0\t5\n"/></assert_contents>
                </output>
                <output name="evidence"><assert_contents><has_n_lines n="501"/></assert_contents></output>
            </test>
        </tests>
    </xml>
    <xml name="epicast_epitome_reach_tests">
        <tests>
            <test expect_num_outputs="4">
                <expand macro="peak_panel"/>
                <output name="summary">
                    <assert_contents><has_text_matching expression="CTCF\t5\t5\t0\.263\d*\t0\.094"/></assert_contents>
                </output>
            </test>
        </tests>
    </xml>
    <xml name="epicast_epitome_references_tests">
        <tests>
            <test expect_num_outputs="4">
                <expand macro="one_trial"/>
                <output name="accuracy">
                    <assert_contents><has_n_lines n="5"/><has_text_matching expression="blood1\t1\tblood2\t0\.44\d*\t0\.[6-9]"/></assert_contents>
                </output>
            </test>
        </tests>
    </xml>
    <xml name="epicast_epitome_width_tests">
        <tests>
            <test expect_num_outputs="4">
                <expand macro="one_trial"/>
                <param name="width" value="0, 1000"/>
                <output name="accuracy">
                    <assert_contents><has_n_lines n="3"/><has_text_matching expression="CTCF\tblood1\t0\t0\.[7-9]"/><has_text_matching expression="CTCF\tblood1\t1000\t0\.[7-9]"/></assert_contents>
                </output>
            </test>
        </tests>
    </xml>
    <xml name="epicast_epitome_shapley_tests">
        <tests>
            <test expect_num_outputs="5">
                <expand macro="one_trial"/>
                <param name="assay" value="H3K4me3"/>
                <output name="ranking">
                    <assert_contents><has_n_lines n="2"/><!-- A promoter mark says little about CTCF. --><has_text_matching expression="H3K4me3\t-?(0\.0|\d\.\d+e-)"/></assert_contents>
                </output>
            </test>
        </tests>
    </xml>

    <xml name="peak_panel">
        <param name="panel|source" value="server"/>
        <param name="panel|installed" value="simulated-peaks"/>
    </xml>
    <xml name="one_trial">
        <expand macro="peak_panel"/>
        <param name="target" value="CTCF"/>
        <param name="cell" value="blood1"/>
    </xml>
    <xml name="two_samples">
        <param name="samples">
            <collection type="list">
                <element name="K562 (rep 1); it's &quot;new&quot;" value="peaks/query.DNase.narrowPeak.gz" ftype="bed"/>
                <element name="-DOX" value="peaks/liver1.DNase.narrowPeak.gz" ftype="bed"/>
            </collection>
        </param>
        <expand macro="peak_panel"/>
        <param name="target" value="CTCF"/>
    </xml>
</macros>
